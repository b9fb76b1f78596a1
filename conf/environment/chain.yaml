# Five slippery states, with a small reward near and a large one far
_target_: rlexp.domains.meta.families.Chain
