"""Changes to what an agent sees, earns or does."""
