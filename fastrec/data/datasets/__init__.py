"""Data to try things on: a real grocery shop, a small made-up one, and one of any size."""

from fastrec.data.datasets._example_shop import example_shop
from fastrec.data.datasets._synthetic import synthetic
from fastrec.data.datasets._ta_feng import ta_feng, ta_feng_path

__all__ = ["example_shop", "synthetic", "ta_feng", "ta_feng_path"]
