"""A command is one entry in the parser's list, and one file with a function `run`."""

import pkgutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from rankabstain.cli import _commands, build_parser, main
from rankabstain.cli._arguments import options
from rankabstain.cli._arguments.parser import COMMANDS, Command
from rankabstain.cli._output.results import check_outputs, deliver


def run_count(args):
    """Count the lines of a file, and exit with 1 if it has none."""
    table_format = check_outputs(args)
    lines = len(args.notes.read_text().splitlines())
    deliver(args, table_format, [{"lines": lines}], {})
    return 0 if lines else 1


@pytest.fixture
def count(monkeypatch):
    entry = Command(options.add_result_table, "count lines", {"notes": None}, ["count notes.csv"])
    monkeypatch.setitem(COMMANDS, "count", entry)
    monkeypatch.setitem(sys.modules, f"{_commands.__name__}.count", SimpleNamespace(run=run_count))


def test_every_entry_has_its_file_and_every_file_its_entry():
    assert {file.name for file in pkgutil.iter_modules(_commands.__path__)} == set(COMMANDS)


@pytest.mark.parametrize(("content", "lines", "status"), [("a\nb\n", 2, 0), ("", 0, 1)])
def test_a_new_command_runs_and_gives_its_exit_status(count, content, lines, status, capsys):
    Path("notes.csv").write_text(content)
    assert main(["count", "notes.csv"]) == status
    assert capsys.readouterr().out == f"lines\n{lines}\n"
    assert "rankabstain count notes.csv" in build_parser().format_help()


def test_a_new_command_cannot_write_over_its_input(count, capsys):
    Path("notes.csv").write_text("a\n")
    assert main(["count", "notes.csv", "--out", "notes.csv"]) == 2
    assert "notes.csv is an input file" in capsys.readouterr().err
