# A game of TextWorld, generated or your own (extra: textworld)
_target_: rlexp.domains.text.textworld.TextWorld
