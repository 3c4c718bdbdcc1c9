"""Matrices in, matrices out. Nothing here knows about ids, files or models."""
