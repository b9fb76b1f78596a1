"""Many runs at once: sweeps, searches and the verification of presets."""
