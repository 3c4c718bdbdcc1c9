import pytest


@pytest.fixture
def write(tmp_path):
    """Save text exactly as given, and return its path."""

    def save(text, name="orders.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return path

    return save


@pytest.fixture
def contents():
    """Baskets as a list of (customer, items)."""

    def listed(baskets):
        customers = [*baskets.customer_ids, None]
        items = baskets.items[baskets.item_codes].tolist()
        bounds = zip(baskets.customer_codes, baskets.offsets, baskets.offsets[1:], strict=False)
        return [(customers[code], items[start:stop]) for code, start, stop in bounds]

    return listed
