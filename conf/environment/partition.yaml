# Find which of some random bits is their label
_target_: rlexp.domains.meta.families.Partition
