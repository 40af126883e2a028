"""The values of one key."""

from firesteel._native import ResultIterable

__all__ = ["ResultIterable"]
