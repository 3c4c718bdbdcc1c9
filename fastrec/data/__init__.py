"""Baskets, their ids, reading them from files, and data sets."""
