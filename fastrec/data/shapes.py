"""What an array field of a record holds, stated in its annotation and checked on loading."""

import numpy as np

from fastrec.engine.sparse import Csr


class Shape:
    """As in `factors: Annotated[np.ndarray, Shape("items", "factors")]`.

    An axis is a length, or a name that has one length throughout a model. Values are finite and
    at least `low`, except that with `gaps` NaN stands for a missing one.
    """

    def __init__(
        self,
        *axes: str | int,
        dtype: type = np.float32,
        low: float | None = None,
        gaps: bool = False,
    ) -> None:
        self.axes, self.dtype, self.low, self.gaps = axes, np.dtype(dtype), low, gaps

    def check(self, array: np.ndarray | Csr, sizes: dict[str, int]) -> None:
        """Raise unless the array fits. A name that `sizes` lacks is added to it."""
        if len(array.shape) != len(self.axes):
            raise ValueError(f"expected the axes {self.axes}, not the shape {array.shape}")
        expected = tuple(
            sizes.setdefault(axis, length) if isinstance(axis, str) else axis
            for axis, length in zip(self.axes, array.shape, strict=True)
        )
        if array.shape != expected:
            raise ValueError(f"expected the shape {expected}, not {array.shape}")
        values = array.values if isinstance(array, Csr) else array
        if values.dtype != self.dtype:
            raise ValueError(f"expected {self.dtype}, not {values.dtype}")
        if self.gaps:
            values = values[~np.isnan(values)]
        if values.size and not values.dtype.hasobject:
            lowest, highest = values.min(), values.max()
            if not np.isfinite([lowest, highest]).all():
                raise ValueError("a value is NaN or infinite")
            if self.low is not None and lowest < self.low:
                raise ValueError(f"expected values from {self.low} up, not {lowest}")
