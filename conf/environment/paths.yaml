# Random fragments of a tour, to be ordered between their fixed ends
_target_: rlexp.domains.routing.environments.FixedEndPaths
