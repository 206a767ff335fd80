"""Cited facts that know when they were true."""
