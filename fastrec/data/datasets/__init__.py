"""Data to try things on: a real grocery shop, and a made-up shop of any size."""

from fastrec.data.datasets._synthetic import synthetic

__all__ = ["synthetic"]
