"""From a shop's export to `Baskets`.

sources (delimited, excel, typed) -> `SourceTable` -> parts and lines (words, choice, lists) ->
`Lines` -> purchases, statuses, orders and sequence -> `Baskets`. Columns stay dictionary-encoded
throughout, so whatever looks at a value's text does so once per distinct value.
"""

from fastrec.data.reading.carts import Carts, read_carts
from fastrec.data.reading.inspection import Finding, Inspection, inspect
from fastrec.data.reading.options import Options
from fastrec.data.reading.reader import read

__all__ = ["Carts", "Finding", "Inspection", "Options", "inspect", "read", "read_carts"]
