"""Rows of a sparse matrix, compared as vectors."""

from fastrec.engine.products import top_product
from fastrec.engine.sparse import Csr, inverse_power, row_sums, scaled


def unit_rows(rows: Csr, threads: int | None) -> Csr:
    """Each row scaled to length 1, unless it is empty."""
    return scaled(rows, inverse_power(row_sums(rows, threads, squared=True), 0.5), None, threads)


def nearest_others(left: Csr, right: Csr, count: int, threads: int | None) -> Csr:
    """The best of each row of the square left @ right: `count` entries and one more, which is
    nearly always the diagonal's. The diagonal is then dropped."""
    # The product's cost grows with its width, so it leaves out the empty columns at the end.
    narrow = right._replace(width=int(right.columns.max(initial=0)) + 1)
    table = top_product(left, narrow, count + 1, threads)._replace(width=right.width)
    return table.where(table.columns != table.row_of_entries(), threads)
