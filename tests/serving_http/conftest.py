import random

import pandas as pd
import pytest
from servers import running

import fastrec as fr

NAMES = {0: "<script>document.title='ran'</script>", 1: "Green tea", 2: "Rump steak", 3: "Tea <b>"}


@pytest.fixture(scope="session")
def baskets():
    """Orders of 40 items, in pairs such as i06 and i07. Odd customers shop at the north store."""
    draw, lines = random.Random(0), []
    for order in range(900):
        who, pair = draw.randrange(30), 2 * draw.randrange(20)
        day = pd.Timestamp("2024-01-01") + pd.Timedelta(days=order // 6)
        for item in {pair, pair + 1, *draw.sample(range(40), 2)}:
            store = "north" if who % 2 else "south"
            name = NAMES.get(item, f"Thing {item}")
            lines.append((order, f"person-{who}", day, store, f"i{item:02}", name))
    columns = ["order_id", "customer_id", "date", "store", "item", "name"]
    products = pd.DataFrame(
        {"item": f"i{item:02}", "category": f"aisle {item % 4}"} for item in range(40)
    )
    return fr.read(pd.DataFrame(lines, columns=columns), products=products)


@pytest.fixture(scope="session")
def ranker(baskets):
    return fr.BasketRanker().fit(baskets)


@pytest.fixture(scope="session")
def server(ranker, tmp_path_factory):
    """The ranker, behind a token, with the stock lists `web` and `stores`."""
    folder = tmp_path_factory.mktemp("server")
    ranker.save(folder / "shop.fastrec")
    (folder / "web.csv").write_text("item\n" + "".join(f"i{n:02}\n" for n in range(12)))
    (folder / "stores.csv").write_text("store,item\nnorth,i01\nnorth,i02\nsouth,i03\nsouth,i02\n")
    stock = ["--stock", "web=web.csv", "--stock", "stores=stores.csv"]
    with running(folder, "shop.fastrec", *stock, token="open-sesame") as started:
        yield started
