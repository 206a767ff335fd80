"""The log of turns, and the queue of work that follows from it."""
