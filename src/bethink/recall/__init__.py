"""Finding the passages that answer a question, and fitting them into a prompt."""
