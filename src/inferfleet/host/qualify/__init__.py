"""Comparing a release with the one that it replaces, on a drained canary."""
