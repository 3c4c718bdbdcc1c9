import json
import pickle

import numpy as np
import pytest
from shops import shop

import fastrec as fr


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
    rewrite(path, lambda arrays: arrays.update(version=2))
    with pytest.raises(ValueError, match=r"format version 2.*upgrade"):
        fr.load(path)


@pytest.mark.parametrize(("part", "value"), [(0, 99), (1, 99), (1, -1)])
def test_a_malformed_matrix_is_refused(path, part, value):
    def spoil(arrays):
        shop_entries = dict(json.loads(arrays["fastrec"].tobytes())[1]["entries"])
        arrays[shop_entries["history"]["csr"][part]["array"]][1] = value

    rewrite(path, spoil)
    with pytest.raises(ValueError, match="damaged"):
        fr.load(path)


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_model(path, monkeypatch, error):
    before = path.read_bytes()

    def fail(file, **arrays):
        file.write(b"half a model")
        raise error

    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(type(error)):
        fr.load(path).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
