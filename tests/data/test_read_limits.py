"""Small files that could take gigabytes or minutes, read under a cap on both."""

import gzip
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

import fastrec as fr

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

READ_UNDER_CAPS = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 28, 1 << 28))
import pyarrow, fastrec
pyarrow.set_cpu_count(2)
for path in sys.argv[1:]:
    try:
        print(len(fastrec.read(path)), "baskets")
    except ValueError as error:
        print(error)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def test_each_is_read_or_refused_within_the_caps(write, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["order", "item"])
    book.active["XFD5000"] = "x"
    book.save(tmp_path / "stray.xlsx")
    bomb = gzip.compress(b"order,item\n") + gzip.compress(b"1,a\n" * 2**22) * 500
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv.gz", bomb)
    onion = b"order,item\n1,a\n"
    for _ in range(40):
        onion = gzip.compress(onion)
    with (tmp_path / "endless.csv").open("wb") as file:
        file.write(b"order,item\n1,")
        file.truncate(2**32)
    own_keys = [{"order": n, "sku": "a", f"k{n}": 1, "tags": {f"t{n}": 1}} for n in range(50_000)]
    wide = ",".join(f"c{n}" for n in range(100_000)) + "\n" + ("1," * 99_999 + "1\n") * 30

    def nested(depth):
        return '[{"order": 1, "sku": "a", "x": ' + '{"x": ' * depth + "1" + "}" * depth + "}]"

    cases = {
        tmp_path / "stray.xlsx": "stray cell",
        write(bomb, "bomb.csv.gz"): "200 times its size",
        tmp_path / "bomb.zip": "200 times its size",
        write(onion, "onion.gz"): "32 levels",
        tmp_path / "endless.csv": "2,097,152 bytes",
        write(wide, "wide.csv"): "limit is 20,000",
        write(json.dumps(own_keys), "keys.json"): "50000 baskets",
        write(nested(20), "20.json"): "1 baskets",
        write(nested(900), "900.json"): "32 levels",
        write("[" * 10**6, "lists.json"): "32 levels",
    }
    command = [sys.executable, "-c", READ_UNDER_CAPS, *map(str, cases)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    *answers, peak_kilobytes = result.stdout.splitlines()
    for answer, expected in zip(answers, cases.values(), strict=True):
        assert expected in answer
    assert int(peak_kilobytes) < 700_000


@pytest.mark.parametrize("before", [0, 150_000])
def test_the_longest_line(write, before):
    def saved(length):
        start = 'order\titem\tnote\n1\t"a"\t\n' + "1\ta\tnote\n" * before
        return write(f"{start}2\tb\t{'x' * length}\n3\tc\t\n")

    assert fr.read(saved(2_000_000)).n_items == 3
    with pytest.raises(ValueError, match="line over the limit"):
        fr.read(saved(3_000_000))
