"""Long conversations: their summaries, and saved sessions."""
