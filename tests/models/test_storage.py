import json
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from shops import shop

import fastrec as fr
from fastrec.data.shapes import Shape
from fastrec.models.records import built, with_customers

SAVED = sorted((Path(__file__).parent / "saved").glob("*/*.fastrec"))


@pytest.fixture
def path(tmp_path):
    baskets = shop(("00123", ["milk", "čaj 茶", "NA"]), ("7", ["milk", "=1+1"]))
    fr.BoughtTogether().fit(baskets).save(tmp_path / "shop.fastrec")
    return tmp_path / "shop.fastrec"


def rewrite(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    change(arrays)
    with path.open("wb") as file:
        np.savez(file, **arrays)


def test_ids_survive(path):
    assert sorted(fr.load(path).recommend(["milk"], "00123", repeats="only")) == ["NA", "čaj 茶"]


def test_every_truncation_and_flipped_byte_is_refused_or_harmless(path):
    whole, expected = path.read_bytes(), fr.load(path).score([["milk"]])
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match="damaged or cut short"):
            fr.load(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            assert np.array_equal(fr.load(path).score([["milk"]]), expected)
        except ValueError as error:
            assert "damaged or cut short" in str(error)


@pytest.mark.parametrize("content", [b"basket,item\n1,milk\n", pickle.dumps(fr.Popularity())])
def test_foreign_files_are_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a fastrec model"):
        fr.load(path)


def test_a_newer_format_is_refused(path):
    rewrite(path, lambda arrays: arrays.update(version=3))
    with pytest.raises(ValueError, match=r"format version 3.*upgrade"):
        fr.load(path)


@pytest.mark.parametrize(("part", "value"), [(0, 99), (1, 99), (1, -1)])
def test_a_malformed_matrix_is_refused(path, part, value):
    def spoil(arrays):
        shop_entries = dict(json.loads(arrays["fastrec"].tobytes())[1]["entries"])
        arrays[shop_entries["history"]["csr"][part]["array"]][1] = value

    rewrite(path, spoil)
    with pytest.raises(ValueError, match="damaged"):
        fr.load(path)


def test_an_older_format_is_not_told_to_upgrade(path):
    rewrite(path, lambda arrays: arrays.update(version=0))
    with pytest.raises(ValueError, match="damaged") as refusal:
        fr.load(path)
    assert "upgrade" not in str(refusal.value).replace(str(path), "")


def corruptions(array):
    def with_last(value):
        changed = array.copy()
        changed.flat[-1] = value
        return changed

    yield array[:-1]
    yield np.concatenate([array, array[-1:]])
    yield array[..., :-1]
    yield array[..., None]
    yield array.astype(np.float32 if array.dtype == np.float64 else np.float64)
    yield array.astype(array.dtype.newbyteorder())
    if array.dtype.kind == "f":
        yield with_last(np.inf)
        if not np.isnan(array).any():  # a numeric attribute may have gaps
            yield with_last(np.nan)
    elif array.dtype == np.int32:
        yield with_last(-2)


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_any_corrupt_array_is_refused_on_loading(saved, tmp_path):
    learned = fr.load(saved)._state.learned
    if isinstance(learned, dict) and learned:
        pytest.skip("a dict states no shapes")
    with np.load(saved) as archive:
        arrays = dict(archive)
    for name in arrays.keys() - {"fastrec", "version"}:
        for corrupt in corruptions(arrays[name]) if arrays[name].size else ():
            np.savez(tmp_path / "model.npz", **arrays | {name: corrupt})
            with pytest.raises(ValueError, match="damaged"):
                fr.load(tmp_path / "model.npz")


@pytest.mark.parametrize(
    ("model", "old", "new"),
    [
        ("ALS", '"confidence", 2.0', '"confidence", NaN'),
        ("ALS", '"confidence", 2.0', '"confidence", "2"'),
        ("ALS", '"confidence", 2.0', '"confidence", -2.0'),
        ("ALS", '"factors": 5', '"factors": 4'),
        ("ALS", '"item_factors"', '"factors"'),
        ("ALS", '"ALS"', '"RandomWalk"'),
        ("BSFM", '"factors": 5', '"factors": 6'),
        ("Popularity", '"Item 8", ', ""),
        ("Popularity", '"Item 8"', "8"),
        ("Popularity", '"0008"', '"0000"'),
        ("Popularity", '"Acme", ', ""),
    ],
)
def test_a_header_that_does_not_fit_is_refused(path, model, old, new):
    def spoil(arrays):
        header = arrays["fastrec"].tobytes().decode()
        assert old in header
        arrays["fastrec"] = np.frombuffer(header.replace(old, new).encode(), np.uint8)

    path.write_bytes((SAVED[-1].parent / f"{model}.fastrec").read_bytes())
    rewrite(path, spoil)
    with pytest.raises(ValueError, match="damaged"):
        fr.load(path)


@dataclass(frozen=True)
class Inner:
    ages: Annotated[np.ndarray, Shape("customers", 2)]


@dataclass(frozen=True)
class Outer:
    inner: Inner
    signals: tuple[str, ...]
    by_item: dict[str, Annotated[np.ndarray, Shape("items")]]
    today: float | None


def test_records_nest():
    ages, sales = np.ones((3, 2), np.float32), np.ones(4, np.float32)
    held = {"inner": {"ages": ages}, "signals": ["a"], "by_item": {"sales": sales}, "today": None}
    record = built(Outer, held, {"customers": 3}, "it")
    assert record.signals == ("a",)
    longer = with_customers(record, record, lambda old, new: np.concatenate([old, new]))
    assert longer.inner.ages.shape == (6, 2)
    assert longer.by_item["sales"] is sales
    for wrong in {"signals": [1]}, {"today": "now"}, {"by_item": {"a": sales, "b": sales[1:]}}:
        with pytest.raises(ValueError, match=r"wrong kind|expected the shape"):
            built(Outer, held | wrong, {}, "it")


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_model(path, monkeypatch, error):
    before = path.read_bytes()

    def fail(file, array, **options):
        file.write(b"half a model")
        raise error

    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(type(error)):
        fr.load(path).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
