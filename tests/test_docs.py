"""Python examples run as doctests. This runs the shell examples and the experiments."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from rankabstain.cli import main

ROOT = Path(__file__).parent.parent


def test_shell_examples_run():
    tutorial, cli = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("tutorial.md", "cli.md")
    )
    namespace = {}
    for example in doctest.DocTestParser().get_examples(tutorial.split("## Read")[0]):
        exec(example.source, namespace)
    commands = re.findall(r"^rankabstain (.*)", tutorial + cli, re.M)
    assert len(commands) == 6
    assert [main([*shlex.split(command), "--jobs", "1"]) for command in commands] == [0] * 6


def test_the_leaderboards_command_runs():
    page, namespace = (ROOT / "docs/leaderboard.md").read_text("utf-8"), {}
    for example in doctest.DocTestParser().get_examples(page.split("## Make")[0]):
        exec(example.source, namespace)
    (command,) = re.findall(r"^rankabstain (.*)", page, re.M)
    assert main(shlex.split(command)) == 0


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        (["tradeoff.py", "bundled-iris", "--methods", "all"], "tradeoff-bundled-iris"),
        (["lvpc.py"], "lvpc"),
    ],
)
def test_the_papers_experiments_run_on_bundled_data(arguments, result, monkeypatch):
    monkeypatch.delenv("RANKABSTAIN_DATA", raising=False)
    script, *options = arguments
    subprocess.run(
        [sys.executable, ROOT / "experiments" / script, *options, "--jobs", "1"], check=True
    )
    assert Path("results", f"{result}.csv").stat().st_size > 1000
    assert Path("results", f"{result}.png").read_bytes().startswith(b"\x89PNG")
