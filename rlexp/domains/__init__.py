"""The research systems. Only the commands import them; all else reaches them through configs."""
