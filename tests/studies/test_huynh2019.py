"""The study on the real Ta-Feng. The references come from the formulas in plain NumPy."""

import sys

import pandas as pd
import pytest

import fastrec as fr
from fastrec.studies import huynh2019

COLUMNS = ["bHR(pop)", "bHR(rnd)", "wHR(loo)", "HLU", "R@10"]
TOLERANCES = [0.15, 1.5, 0.05, 0.05, 0.05]
CHRONOLOGICAL = {
    "pop": [0.32, 14.3, 2.67, 10.15, 16.90],
    "CF(cos)": [16.19, 28.6, 5.46, 14.93, 21.78],
    "CF(cp)": [15.98, 28.8, 5.52, 15.33, 22.38],
    "CF(bn)": [16.13, 29.2, 5.60, 15.37, 22.36],
    "CF(cos)+BSRW": [16.12, 28.8, 5.44, 14.94, 21.79],
    "CF(cp)+BSRW": [15.90, 28.9, 5.50, 15.31, 22.32],
    "CF(bn)+BSRW": [16.05, 29.2, 5.58, 15.36, 22.35],
}
WITH_ALS = {"ALS": [10.1, 29.0, 5.7, 16.2, 23.6], "Hybrid": [10.0, 29.3, 5.7, 16.3, 23.7]}
PUBLISHED_SPLIT = {
    "pop": [0.30, 13.0, 2.62],
    "CF(cos)": [15.88, 29.1, 5.64],
    "CF(cp)": [15.66, 29.3, 5.70],
    "CF(bn)": [16.00, 29.4, 5.78],
    "CF(bn)+BSRW": [15.76, 29.5, 5.73],
}


@pytest.fixture(scope="module")
def whole():
    return fr.datasets.ta_feng()


@pytest.fixture(scope="module")
def study(whole):
    return huynh2019.run(whole, figures=True, clusters=True)


def assert_near(results, references, tolerances):
    for name, values in references.items():
        for column, value, tolerance in zip(COLUMNS, values, tolerances, strict=False):
            assert results.loc[name, column] == pytest.approx(value, abs=tolerance), (name, column)


def test_counts(whole):
    baskets = huynh2019.prepare(whole)
    assert (len(baskets), baskets.n_customers, baskets.n_items) == (108_496, 30_581, 1093)
    train, test = huynh2019.split(baskets)
    assert train.n_customers == 25_924
    assert len(train.to_frame().drop_duplicates(["customer", "item"])) == 397_247
    assert (len(test), test.sizes.sum()) == (9748, 76_266)
    assert train.times.max() <= test.times.min()


def test_the_published_split_has_the_published_counts(whole):
    train, test = huynh2019.split(huynh2019.prepare(whole), published=True)
    assert (len(test), test.n_customers) == (9557, 6868)
    for item, lines in {100205: [14_475, 2544], 560341: [19, 5]}.items():
        assert [part.filter(items=[item]).n_lines for part in (train, test)] == lines
    assert train.times.max() > test.times.min()


def test_rows_on_the_published_split(whole, monkeypatch):
    # Cheap stand-ins for the slow rows, which have no reference on this split.
    slow = dict.fromkeys(["BSFM", "BSFM(thesis)", "BasketRanker"], fr.Popularity())
    models = huynh2019.models() | slow
    monkeypatch.setattr(huynh2019, "models", lambda *_: models)
    study = huynh2019.run(whole, published_split=True)
    assert_near(study.results, PUBLISHED_SPLIT, TOLERANCES)
    assert "the published one" in study.summary[-1]
    assert not study.figures
    assert list(study.details) == ["comparisons"]
    assert study.notes[-1].startswith("BasketRanker beats the best other model: contradicted")


def test_rows_on_the_chronological_split(study):
    results = study.results
    assert list(results.index) == [
        *CHRONOLOGICAL,
        *WITH_ALS,
        "BSFM",
        "BSFM(thesis)",
        "BasketRanker",
    ]
    assert_near(results, CHRONOLOGICAL, TOLERANCES)
    assert_near(results, WITH_ALS, [1, 1.5, 0.5, 1, 1])
    assert results.loc["CF(bn)", "macroHR(loo)"] == pytest.approx(5.57, abs=0.05)
    assert (results["hidden"] == 76_266).all()


def test_the_als_rows_over_several_draws(whole):
    """One draw moves bHR(rnd) by up to 1, so only a mean can be held to within 1."""
    train, test = huynh2019.split(huynh2019.prepare(whole))
    models = {name: huynh2019.models()[name].fit(train) for name in WITH_ALS}
    options = {"metrics": "bHR(rnd)", "fit": False, "confidence": None}
    draws = [fr.evaluate(models, train, test, seed=seed, **options) for seed in range(5)]
    mean = sum(draw["bHR(rnd)"] for draw in draws) / len(draws)
    assert list(mean) == pytest.approx([row[1] for row in WITH_ALS.values()], abs=1)


def test_the_default_bsfm(study):
    assert repr(huynh2019.models()["BSFM"]) == "BSFM()"
    assert study.results.loc["BSFM", "wHR(loo)"] >= 5.2
    assert study.results.loc["BSFM", "bHR(rnd)"] >= 28


def test_what_a_terminal_shows(study):
    assert study.notes[0].startswith("CF beats pop: holds.")
    assert study.notes[1].startswith("The walk beats plain CF: not shown.")
    main, _, lead, _ = study.tables.values()
    assert list(main.loc["CF(bn)"])[1::2] == [16.75, 31.88, 5.79]
    others = study.results.drop("BasketRanker")
    assert lead["baseline"].to_dict() == others[COLUMNS[:3]].idxmax().to_dict()
    for table in study.tables.values():
        assert max(map(len, table.round(2).to_string().splitlines())) <= 78


def test_the_grid_holds_the_tables_own_point(study):
    grid = study.details["walk-grid"]
    assert len(grid.drop_duplicates()) == 27
    assert list(grid.loc[0.7, 0.1]) == list(study.results.loc["CF(bn)+BSRW", grid.columns])


def test_clusters_are_set_against_the_tables_own_rows(study):
    scores = study.details["clusters"]
    for name, note in zip(["CF(bn)", "CF(bn)+BSRW"], study.notes[-2:], strict=True):
        assert list(scores.loc[name, COLUMNS[:3]]) == list(study.results.loc[name, COLUMNS[:3]])
        rows = [name, *(f"{name}, {count} clusters" for count in (2, 4, 8))]
        assert scores.loc[rows, "wHR(loo)"].is_monotonic_decreasing
        assert note.startswith(f"Clustering improves {name}: contradicted.")
    assert len(study.details["cluster-comparisons"]) == 18


def test_files(study, tmp_path):
    paths = study.write(tmp_path / "new" / "folder")
    assert sorted(paths) == sorted((tmp_path / "new" / "folder").iterdir())
    assert sum(path.read_bytes().startswith(b"\x89PNG") for path in paths) == 6
    written = pd.read_csv(paths[0], index_col=0)
    pd.testing.assert_frame_equal(written, study.results, rtol=1e-5)
    assert (paths[0].name, written.index.name) == ("results.csv", "model")


def test_a_part_of_the_data_is_refused(whole):
    with pytest.raises(ValueError, match="not the whole of Ta-Feng"):
        huynh2019.run(whole.take(slice(1000)))


def test_missing_matplotlib_is_reported_before_any_work(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ImportError, match="matplotlib"):
        huynh2019.run(tmp_path / "unread.csv", figures=True)
