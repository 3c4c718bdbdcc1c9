"""The protocol and BFM on the real Ta-Feng; the whole study, which is slow, on a small shop."""

from dataclasses import replace

import pytest

import fastrec as fr
from fastrec.studies import le2017


@pytest.fixture(scope="module")
def baskets():
    return le2017.prepare(fr.datasets.ta_feng("product"))


@pytest.fixture(scope="module")
def shop():
    return fr.datasets.synthetic(customers=300, items=300, lines=15_000, guests=0.1)


@pytest.fixture(scope="module")
def study(shop):
    return le2017.run(shop, threads=2, figures=True)


def test_counts(baskets):
    assert (baskets.n_customers, baskets.n_items, len(baskets)) == (11_945, 11_022, 74_102)


def test_each_customers_last_basket_tests_and_the_one_before_validates(baskets):
    train, validation, test = parts = le2017.split(baskets)
    assert len(validation) == len(test) == train.n_customers == baskets.n_customers
    assert sum(map(len, parts)) == len(baskets)
    first, second, third = (part.to_frame().groupby("customer")["time"].max() for part in parts)
    assert ((first < second) & (second < third)).all()


def test_bfm_reaches_the_published_hlu(baskets):
    train, _, test = le2017.split(baskets)
    models = {name: le2017.models()[name] for name in ("BFM", "pop", "personal frequency")}
    utility = fr.evaluate(models, train, test, metrics="HLU")["HLU"]
    assert utility["BFM"] >= 2.14
    # Plain NumPy gave these on a quarter of the test baskets of four or more.
    assert list(utility[["pop", "personal frequency"]]) == pytest.approx([1.3, 5.1], rel=0.1)


def test_rows_and_tables(study):
    results = study.results
    assert list(results.index[:3]) == ["ASR", "BFM", "CBFM"]
    assert results.index[-1] == "BasketRanker"
    assert results["HLU"].notna().all()
    assert results.loc["BFM", "HLU"] == results.loc["BFM(1110)", "HLU"]
    assert results["HLU"].filter(like="BFM").nunique() == 7
    assert results.loc["CBFM", "published R@50"] == 11.11
    for table in study.tables.values():
        assert max(map(len, table.round(2).to_string().splitlines())) <= 78


def test_a_seed_gives_the_same_files_at_any_thread_count(shop, study, tmp_path):
    again = le2017.run(shop, threads=1, figures=True)
    first, second = study.write(tmp_path / "first"), again.write(tmp_path / "second")
    assert len(first) == 4
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    assert repr(study) == repr(again)
    assert {model.seed for model in le2017.models(seed=7).values()} == {7}


def test_a_failed_write_replaces_nothing(study, tmp_path):
    class Unwritable:
        def savefig(self, path):
            raise OSError("no space left")

    (tmp_path / "results.csv").write_text("earlier")
    with pytest.raises(OSError, match="no space left"):
        replace(study, figures={"last": Unwritable()}).write(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_too_little_data_is_refused(shop):
    with pytest.raises(ValueError, match="not the whole of Ta-Feng"):
        le2017.run(shop.take(slice(20)))
