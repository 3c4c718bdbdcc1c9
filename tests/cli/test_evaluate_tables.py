import re

import pytest

import fastrec as fr


@pytest.mark.parametrize("by", [[], ["--by", "item"]])
def test_each_table_holds_the_results_that_its_heading_names(cli, orders, by):
    out = cli("evaluate", orders, "-m", "popularity", "--cart-size", "3,1,2", *by).out
    table = r"^(\d) items? in the cart(?:, (.*))?: .*\n(?:.+\n)*?popularity +(\S+)"
    tables = re.findall(table, out, re.MULTILINE)
    assert len(tables) == (9 if by else 3)
    train, test = fr.read(orders).split()
    for size, segment, recall in tables:
        alone = fr.evaluate(
            fr.Popularity(), train, test, cart_size=int(size), by="item", weight="basket"
        )
        expected = alone.xs(segment or "all", level="segment")["R@10"].item()
        assert float(recall) == pytest.approx(expected, abs=0.006)
