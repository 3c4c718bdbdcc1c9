"""Inputs of kinds that the fuzzers have caught."""

import io
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest
from mutations import arrays_of, npz

import fastrec as fr
from fastrec import implicit


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("load", [fr.load, implicit.nearest_neighbours.CosineRecommender.load])
@pytest.mark.parametrize("header", [b"{'shape': (\n", b"  1\n 2\n"])
def test_an_arrays_header_is_not_python(tmp_path, load, header):
    array = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header
    (path := tmp_path / "model.npz").write_bytes(zipped("version.npy", array))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_an_attributes_name_is_a_number(tmp_path):
    baskets = fr.read([["jam", "tea"]], products={"item": ["jam", "tea"], "aisle": ["a", "b"]})
    fr.Popularity().fit(baskets).save(path := tmp_path / "model")
    arrays = arrays_of(path.read_bytes())
    header = arrays["fastrec"].tobytes().replace(b'"aisle"', b"7")
    path.write_bytes(npz(arrays | {"fastrec": np.frombuffer(header, np.uint8)}))
    with pytest.raises(ValueError, match="not text"):
        fr.load(path)


def test_a_zip_files_member_lies_before_its_start(tmp_path):
    sound = zipped("orders.csv", "order,item\n1,jam\n1,tea\n")
    (path := tmp_path / "orders.zip").write_bytes(sound[:40] + sound[45:])
    with pytest.raises(ValueError, match=r"orders\.zip cannot be read"):
        fr.read(path)


@pytest.mark.parametrize(("place", "value"), [(8, 1), (10, 99)], ids=["password", "compression"])
def test_a_workbooks_sheet_cannot_be_unpacked(tmp_path, place, value):
    pd.DataFrame({"order": [1], "item": ["jam"]}).to_excel(path := tmp_path / "orders.xlsx")
    content = bytearray(path.read_bytes())
    content[content.rindex(b"PK\1\2", 0, content.rindex(b"xl/worksheets/")) + place] = value
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"orders\.xlsx cannot be read"):
        fr.read(path)


def test_a_parquet_files_first_page_is_damaged(tmp_path):
    pd.DataFrame({"order": [1], "item": ["jam"]}).to_parquet(path := tmp_path / "orders.parquet")
    path.write_bytes(b"PAR1" + b"\xff" * 8 + path.read_bytes()[12:])
    with pytest.raises(ValueError, match=r"orders\.parquet cannot be read"):
        fr.read(path)


def test_a_file_with_tabs_and_quotes_is_not_in_the_encoding(tmp_path):
    (path := tmp_path / "orders.tsv").write_bytes(b'order\titem\n1\t"jam"\n1\t\x90\n')
    with pytest.raises(ValueError, match=r"orders\.tsv is not all in the encoding cp1252"):
        fr.read(path, encoding="cp1252")
