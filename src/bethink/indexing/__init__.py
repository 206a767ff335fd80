"""The in-memory search structures that passages and procedures share."""
