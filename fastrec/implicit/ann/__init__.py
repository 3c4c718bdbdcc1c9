"""`implicit`'s wrappers for approximate search. Here they all search exactly."""

from fastrec.implicit.ann import annoy, faiss, nmslib

__all__ = ["annoy", "faiss", "nmslib"]
