"""The recommended model: a small network over counted signals."""

from fastrec.models.ranker.model import BasketRanker

__all__ = ["BasketRanker"]
