"""Meta-learning: families of tasks, trials over them, and tasks that need a memory."""
