import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fastrec.data.ids import Ids


@pytest.mark.parametrize("values", [[7, 100205], ["7", "100205"], np.array([7.0, 100205.0])])
@pytest.mark.parametrize(
    "id", [100205, np.int64(100205), np.float32(100205), 100205.0, "100205", " 100205.0"]
)
def test_every_spelling_finds_the_id(values, id):
    assert Ids(values).code(id) == 1


@pytest.mark.parametrize(
    "spellings",
    [
        [17850, 17850.0, "17850", "17850.0", " 17850,00 "],
        ["café 1", "cafe\u0301 1", "café\u00a01"],
        ["+44", "'+44"],
    ],
)
def test_spellings_match_whichever_is_the_known_one(spellings):
    for known in spellings:
        assert set(Ids([known]).codes(spellings)) == set(Ids([known]).codes(spellings * 200)) == {0}


def test_an_exact_spelling_comes_first():
    assert Ids(["1", "1.0", "=a", "'=a"]).codes(["1.0", 1.0, "'=a", "=a"]).tolist() == [1, 0, 3, 2]


def test_leading_zeros_make_another_id():
    assert Ids(["00123", "123"]).codes(["00123", 123, "0123"]).tolist() == [0, 1, -1]
    assert Ids(["00123"]).code(123) == Ids([123]).code("00123") == -1


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA, pd.NaT, ""])
def test_missing_is_unknown_even_beside_lookalikes(missing):
    assert Ids(["None", "nan", "<NA>", "NaT"]).code(missing) == -1


def test_text_that_looks_the_same_is_found():
    assert Ids(["café au lait"]).code("cafe\u0301\u00a0au lait") == 0


@pytest.mark.parametrize("wrap", [list, tuple, iter, np.array, pd.Series, pa.array, Ids])
@pytest.mark.parametrize("n", [0, 3, 2000])
def test_codes_of_any_collection(wrap, n):
    rng = np.random.default_rng(0)
    values, asked = rng.permutation(3000)[:1500].tolist(), rng.permutation(3000)[:n].tolist()
    codes = Ids(values).codes(wrap(asked))
    position = {value: at for at, value in enumerate(values)}
    assert codes.dtype == np.int32
    assert codes.tolist() == [position.get(id, -1) for id in asked]


def test_is_immutable_and_leaves_the_callers_array_alone():
    mine = np.array([3, 1])
    ids = Ids(mine)
    mine[0] = 9
    assert list(ids) == [3, 1]
    assert list(ids.take([1])) == [1]
    assert not ids.values.flags.writeable


def test_pickles_without_the_lookup():
    ids = Ids(["a", "b"])
    before = pickle.dumps(ids)
    ids.code("a")
    assert pickle.dumps(ids) == before
    assert pickle.loads(before) == ids
    assert not pickle.loads(before).values.flags.writeable


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, "1"], "distinct"),
        (np.array([2, 2]), "distinct"),
        (["a", None], "missing"),
        ([1e18], "exact"),
    ],
)
def test_bad_ids(values, message):
    with pytest.raises(ValueError, match=message):
        Ids(values)


def test_one_string_is_not_a_list_of_ids():
    with pytest.raises(TypeError, match="list of ids"):
        Ids(["m"]).codes("milk")


def test_serving_needs_no_heavy_library():
    code = (
        "import sys, fastrec.data.baskets, fastrec.data.files;"
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_address_is_found_in_any_letter_case():
    ids = Ids(["ann@x.org", "Bo@x.org", "Cy@x.org", "cy@x.org", "ab"])
    asked = ["Ann@X.org", "bo@x.org", "Cy@x.org", "cy@x.org", "CY@x.org", "AB"]
    assert ids.codes(asked).tolist() == [0, 1, 2, 3, 3, -1]
