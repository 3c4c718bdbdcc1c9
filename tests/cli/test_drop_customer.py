from pathlib import Path

import pytest

COMMANDS = {
    "fit": ["-o", "model", "-m", "bought-together"],
    "evaluate": ["-m", "popularity"],
    "tune": ["-m", "trending", "--grid", "days=7,14"],
}


@pytest.fixture
def without_them(orders, file):
    lines = orders.read_text().splitlines()
    kept = [line for line in lines if line.split(",")[1] not in ("00007", "00012")]
    return file("without.csv", "\n".join(kept))


@pytest.mark.parametrize("command", COMMANDS)
def test_results_are_those_of_a_file_without_their_lines(cli, orders, without_them, command):
    def results(*arguments):
        rows = cli(command, *arguments, *COMMANDS[command], "--format", "csv").rows
        rows = [{key: row[key] for key in row if not key.endswith("(s)")} for row in rows]
        return rows, command == "fit" and Path("model").read_bytes()

    dropped = results(orders, "--drop-customer", "00007", "--drop-customer", "00012")
    assert dropped == results(without_them)
    assert dropped != results(orders)


def test_inspect_counts_who_is_left(cli, orders):
    seen = cli("inspect", orders, "--drop-customer", "00007", "--format", "json").json
    assert seen["customers"] == 39
    assert seen["left_out"]["drop_customers"] == orders.read_text().count(",00007,")


def test_a_mistyped_id_saves_no_model(cli, orders):
    error = cli("fit", orders, "-o", "model", "--drop-customer", "7").error
    assert "--drop-customer lists ids with no purchase in these orders: ['7']" in error
    assert not Path("model").exists()
    asked = "inspect", orders, "--drop-customer", "00007", "--customer-column", "none"
    assert "no customers were read" in cli(*asked).error
