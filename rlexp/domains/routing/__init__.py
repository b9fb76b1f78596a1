"""Large travelling-salesman tours, grown a fragment at a time (Pan et al., 2023)."""
