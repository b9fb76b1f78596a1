"""The code that runs inside a timed process."""
