"""Erasure, export, import and retention, across every kind of data."""
