# Name a cue that was shown some steps ago
_target_: rlexp.domains.meta.families.MemoryGame
