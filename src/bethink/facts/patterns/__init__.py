"""The default extractor: rules of English that need no model. It would rather miss a fact than invent one."""

from bethink.facts.patterns.claims import extract

__all__ = ["extract"]
