import os
import resource
import signal
from pathlib import Path

import pytest
import typer

import fastrec as fr
from fastrec.cli.app import app
from fastrec.cli.errors import FLAGS, as_flag

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("command", COMMANDS)
def test_help_describes_every_option(cli, command):
    assert all(parameter.help for parameter in COMMANDS[command].params)
    assert f"fastrec {command}" in cli(command, "--help").out
    assert command in cli().out


def test_messages_name_only_real_options():
    real = {flag for each in COMMANDS.values() for option in each.params for flag in option.opts}
    assert set(FLAGS.values()) <= real


@pytest.mark.parametrize(
    ("name", "value", "typed"),
    [
        ("dayfirst", True, "--dayfirst"),
        ("dayfirst", False, "--monthfirst"),
        ("basket", None, "--basket-column"),
        ("time", False, "--time-column none"),
        ("item", "#3", "--item-column '#3'"),
        ("test_size", 0.5, "--test-size 0.5"),
        ("solver", "auto", "--set solver=auto"),
        ("factors", None, "factors"),
    ],
)
def test_options_are_spelt_as_flags(name, value, typed):
    assert as_flag(name, value) == typed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("frobnicate", "No such command"),
        ("inspect missing.csv", "missing.csv"),
        ("inspect empty.csv", "empty.csv is empty"),
        ("inspect ORDERS --item-column zz", "no column 'zz' for --item-column"),
        ("fit ORDERS", "--output"),
        ("fit ORDERS -o m --model zz", "no model 'zz'"),
        ("fit ORDERS -o m --set zz=1", "no setting 'zz'"),
        ("fit ORDERS -o m --set long_tail", "KEY=VALUE"),
        ("fit ORDERS -o m --set long_tail=nan", "long_tail must be"),
        ("fit ORDERS -o m --threads 0", "--threads must be"),
        ("fit ORDERS -o m --since 1/2/24", "--since 1/2/24 is not a date"),
        ("fit ORDERS -o m --min-basket-size 99", "--min-basket-size 99 leaves none"),
        ("fit ORDERS -o m -m bsfm --set learning_rate=1e6", "diverged"),
        ("fit ORDERS -o empty.csv", "a name for data"),
        ("evaluate ORDERS --split-at 2030-01-01", "--split-at 2030-01-01 leaves nothing"),
        ("evaluate ORDERS --test-size inf", "--test-size must be"),
        ("evaluate ORDERS --cart-size two", "--cart-size must be"),
        ("evaluate ORDERS -n 0", "-n must be"),
        ("evaluate ORDERS --out empty.csv", "takes a folder"),
        ("tune ORDERS --grid zz=1,2", "no setting 'zz'"),
        ("recommend ORDERS i06", "not a model"),
        ("recommend MODEL i06 --all-customers", "only one of"),
        ("recommend MODEL --all-customers -n 0", "-n must be"),
        ("recommend MODEL --all-customers --sold-within -1", "--sold-within must be"),
        ("recommend MODEL --all-customers -o o.xlsx", ".parquet"),
        ("recommend MODEL -o o.csv --format json", "does not suit"),
        ("reproduce le2017 --published-split", "is for huynh2019"),
        ("reproduce le2017 --data missing.csv", "no file missing.csv"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(cli, orders, saved, file, line, cause):
    empty = file("empty.csv", "")
    result = cli(*({"ORDERS": orders, "MODEL": saved}.get(word, word) for word in line.split()))
    assert cause in result.error
    assert result.out == ""
    assert list(empty.parent.iterdir()) == [empty]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError(), "out of memory"),
        (FloatingPointError("over\nflow"), "error: over flow"),
        (ModuleNotFoundError(name="ray.util"), "pip install ray"),
        (KeyboardInterrupt(), "interrupted"),
        (KeyError("k"), "unexpected KeyError"),
    ],
)
def test_a_failed_fit_leaves_the_earlier_model(cli, orders, file, monkeypatch, error, cause):
    def fail(*_, **options):
        raise error

    monkeypatch.setattr(fr.Popularity, "fit", fail)
    earlier = file("m", "earlier")
    assert cause in cli("fit", orders, "-o", earlier, "-m", "popularity").error
    assert earlier.read_text() == "earlier"


@pytest.mark.parametrize("output", ["no/such/folder", "."])
def test_an_unwritable_output_is_found_before_reading(cli, orders, output):
    result = cli("fit", orders, "-o", output)
    assert result.err == f"{result.error}\n"
    assert result.error.startswith(f"error: {output}: ")


def test_an_input_is_never_overwritten(cli, saved, orders, file):
    Path("d").mkdir()
    data = file("d/results.csv", orders.read_text())
    Path("link").symlink_to(data)
    for line in (
        ["fit", data, "-o", "link"],
        ["fit", "d", "-o", "link"],
        ["evaluate", "d/*.csv", "--out", "d"],
        ["recommend", saved, "--carts", data, "-o", data],
        ["recommend", saved, "--exclude-file", "link", "-o", data],
        ["recommend", saved, "-o", saved, "--format", "csv"],
    ):
        assert "is one of the inputs" in cli(*line).error
    assert data.read_text() == orders.read_text()


@pytest.mark.parametrize("name", ["o.csv", "o.parquet", "o.json"])
def test_a_write_that_runs_out_of_room_leaves_the_earlier_file(start, saved, file, name):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    earlier = file(name, "earlier")
    asked = "recommend", saved, "--all-customers", "-o", name
    process = start(*asked, python=["-B"], preexec_fn=limit)
    assert process.communicate()[1] == f"error: {name}: File too large\n"
    assert process.returncode == 1
    assert {path.name: path.read_text() for path in earlier.parent.iterdir()} == {name: "earlier"}


@pytest.mark.parametrize("what", ["i06", "--all-customers"])
def test_a_closed_pipe(start, saved, what):
    reader, writer = os.pipe()
    os.close(reader)
    process = start("recommend", saved, what, stdout=writer)
    os.close(writer)
    assert (
        process.communicate()[1] == "error: the output was closed before everything was written\n"
    )
    assert process.returncode == 141


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_interrupting_a_fit(start, orders, tmp_path, stop):
    slow = "-m", "als", "--set", "sweeps=10000", "--set", "factors=256"
    as_in_a_terminal = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start("fit", orders, "-o", "m", *slow, **as_in_a_terminal) as process:
        next(line for line in process.stderr if line.startswith("found:"))
        process.send_signal(stop)
        assert process.stderr.read() == "error: interrupted\n"
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())
