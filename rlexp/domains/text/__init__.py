"""Text games: Home world, and TextWorld."""
