"""What each group of the ranker's signals says of an item, in a shopkeeper's words."""

from ast import literal_eval
from dataclasses import dataclass

import numpy as np

from fastrec._kernels import native
from fastrec.data.items import TextAttribute
from fastrec.engine.sparse import Csr, take_rows
from fastrec.models.catalogue import Catalogue
from fastrec.models.queries import Queries
from fastrec.models.ranker.audiences import AUDIENCES
from fastrec.models.ranker.items import UNSOLD
from fastrec.models.ranker.statistics import Statistics
from fastrec.models.ranker.tables import LinkTable

# A signal's group, by how its name starts. The rest are "popularity".
_GROUPS = {
    "own purchases": native.OWN_SIGNALS,
    "cart": ("cart:",),
    "taste": ("taste:", "lately:"),
    "audience": ("profile:",),
    "kind": ("history:",),
    "trend": ("trend", "new buyers over", UNSOLD),
}
_LAST_VISITS = 5


def group_of(signal: str) -> str:
    return next(
        (name for name, starts in _GROUPS.items() if signal.startswith(starts)), "popularity"
    )


@dataclass
class Facts:
    """What is true of one item in one query. There is a method for each group."""

    catalogue: Catalogue
    statistics: Statistics
    query: Queries
    item: int

    def text(self, group: str) -> str:
        return getattr(self, group.replace(" ", "_"))()

    def own_purchases(self) -> str:
        memory = self.statistics.customers
        masks = take_rows(memory.masks, self.query.customers)
        mask = int(masks.values[masks.columns == self.item].sum())
        visits = int((memory.ages[self.query.customers[0]] >= 0).sum())
        if not mask:
            return f"bought before, but not in the last {visits} visits"
        if visits == 1:
            return "bought on the last visit"
        if mask % 2**_LAST_VISITS:
            visits = min(visits, _LAST_VISITS)
        return f"bought in {(mask % 2**visits).bit_count()} of the last {visits} visits"

    def cart(self) -> str:
        partners = self._closest(self.query.baskets, "cart")
        return f"goes with {partners}" if partners else "seldom bought with what is in the cart"

    def taste(self) -> str:
        history = take_rows(self.catalogue.history, self.query.customers)
        if not (alike := self._closest(history, "taste", "lately")):
            return "seldom bought by customers like this one"
        if not self.catalogue.popularity[self.item]:  # only its name can link it
            return f"named like {alike}, which this customer buys"
        return f"bought by those who, like this customer, buy {alike}"

    def audience(self) -> str:
        bought = take_rows(self.catalogue.history, self.query.customers).columns
        link = _links_to(self.statistics.tables[AUDIENCES], bought, self.item).sum()
        return f"sells {'more' if link > 0 else 'less'} to customers who shop like this one"

    def kind(self) -> str:
        bought, shared = take_rows(self.catalogue.history, self.query.customers).columns, []
        for name in self._tables("history"):
            column = literal_eval(name.removeprefix("same "))
            attribute = self.catalogue.item_table.attributes[column]
            assert isinstance(attribute, TextAttribute)
            if (code := attribute.codes[self.item]) >= 0 and code in attribute.codes[bought]:
                shared.append(f"{column} {attribute.values[code]!r}")
        return f"this customer buys {' and '.join(shared)}"

    def trend(self) -> str:
        if not self.catalogue.popularity[self.item]:
            return "not sold yet"
        pace = float(np.exp(self.statistics.item_signals["trend over 6 days"][self.item]))
        when = "in the latest baskets" if self.statistics.today is None else "this week"
        if 0.8 < pace < 1.2:
            return f"selling at its usual pace {when}"
        speed = "fast" if pace > 1 else "slowly"
        return f"selling {speed} {when}, at about {pace:.1f} times its usual share"

    def popularity(self) -> str:
        if not self.catalogue.popularity[self.item]:
            return "judged by how products like it sell"
        return (
            f"number {self.item + 1:,} of {np.count_nonzero(self.catalogue.popularity):,} in sales"
        )

    def long_tail(self) -> str:
        return "long_tail favours items that sell less"

    def _tables(self, *summed_over: str) -> list[str]:
        parts = (name.partition(": ") for name in self.statistics.links)
        return [table for over, _, table in parts if over in summed_over]

    def _closest(self, owned: Csr, *summed_over: str) -> str:
        """The one or two of some items that link most strongly to this one."""
        tables = map(self.statistics.tables.__getitem__, self._tables(*summed_over))
        links = np.sum([_links_to(table, owned.columns, self.item) for table in tables], axis=0)
        best = np.argsort(-links, kind="stable")[:2]
        codes = owned.columns[best[links[best] > links.max(initial=0) / 2]]
        ids = self.catalogue.items.values[codes].tolist()
        names = ids if self.catalogue.names is None else self.catalogue.names[codes].tolist()
        labels = (repr(name or id) for name, id in zip(names, ids, strict=True))
        return " and ".join(dict.fromkeys(labels))  # two flavours may have one name


def _links_to(table: LinkTable, items: np.ndarray, item: int) -> np.ndarray:
    if table.groups is not None:
        items, item = table.groups[items], table.groups[item]
    if not isinstance(table.matrix, Csr):
        return table.matrix[items, item]
    rows = take_rows(table.matrix, items)
    return np.bincount(rows.row_of_entries(), rows.values * (rows.columns == item), len(items))
