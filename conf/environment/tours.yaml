# Grow a travelling-salesman tour, by choosing the point near which cities are added next
_target_: rlexp.domains.routing.environments.Tours
