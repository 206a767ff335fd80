"""The groups of calls that hang on a project, such as `memory.facts`."""
