"""Data to try things on: a real grocery shop, and a made-up shop of any size."""

from fastrec.data.datasets._synthetic import synthetic
from fastrec.data.datasets._ta_feng import ta_feng, ta_feng_path

__all__ = ["synthetic", "ta_feng", "ta_feng_path"]
