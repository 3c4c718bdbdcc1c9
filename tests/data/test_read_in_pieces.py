"""Files that are parsed side by side, or in blocks, read as they do in one piece."""

import pyarrow as pa
import pytest

import fastrec
from fastrec.data.limits import MAX_LINE_BYTES
from fastrec.data.reading.column import Column
from fastrec.data.reading.text import TextFile
from fastrec.options import options_spelt


def test_the_first_bad_file_is_named_in_the_callers_spelling(tmp_path):
    for n in range(40):
        rows = f"order_id,item\n{n},thé\n{n},jam\n".encode()
        (tmp_path / f"{n}.csv").write_bytes(rows + b"7,caf\xe9\n" * (n >= 9))
    spelt = options_spelt(lambda name, value: f"--{name}")
    with spelt, pytest.raises(ValueError, match=r"\b9\.csv is not all in .* --encoding"):
        fastrec.read(tmp_path)


@pytest.mark.parametrize("shift", range(-24, 8, 3))
@pytest.mark.parametrize("cell", ["a\nb", "a\rb", 'a""\nb', "\nb"])
def test_a_line_break_in_a_cell_at_the_end_of_a_block(tmp_path, cell, shift):
    path, row = tmp_path / "orders.csv", f'"1","tea","{"x" * 87}"\n'
    n = MAX_LINE_BYTES // len(row) - 1
    text = "order_id,item,remark\n" + row * n
    text += f'"1","tea","{"x" * (MAX_LINE_BYTES + shift - len(text) - 13)}"\n'
    path.write_bytes(f'{text}"2","jam","{cell}"\n{row * 3}'.encode())
    report = fastrec.read(path).report
    assert (report.lines, report.left_out.get("blank rows and remarks", 0)) == (n + 5, 0)


def test_quotes_are_not_followed_where_each_line_closes_its_own(tmp_path):
    (path := tmp_path / "orders.csv").write_bytes(b'"1","tea",2\r\n' * 400_000)
    assert not TextFile("orders", path, None).may_cut_a_cell(",")


@pytest.mark.parametrize("nulls", ["mask", "encode"])
def test_chunks_with_their_own_dictionaries(nulls):
    chunks = [["b", None, "a"], ["c", " a", None]]
    column = Column.of(pa.chunked_array([pa.array(c).dictionary_encode(nulls) for c in chunks]))
    assert column.values.to_pylist() == ["b", "a", "c"]
    assert column.codes.tolist() == [0, -1, 1, 2, 1, -1]
