"""Bethink beside mem0, LangGraph's store and LanceDB: the same data, the same embedding model."""
