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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "leaderboard.md",
        "decisions.md",
        "populations.md",
        "saving.md",
        "attributes.md",
        "reasons.md",
        "lvpc.md",
    ],
)
def test_a_pages_commands_run_on_the_file_that_it_makes(name):
    page, namespace = (ROOT / "docs" / name).read_text("utf-8"), {}
    for example in doctest.DocTestParser().get_examples(
        re.split("## Make|## Do |## Who|## What if|## Which features", page)[0]
    ):
        exec(example.source, namespace)
    commands = re.findall(r"^rankabstain (.*)", page, re.M)
    assert {main(shlex.split(command)) for command in commands} == {0}


@pytest.mark.slow
def test_the_segments_page_shows_what_its_command_prints(capsys):
    page = (ROOT / "docs/segments.md").read_text("utf-8")
    namespace = {}
    for example in doctest.DocTestParser().get_examples(page.split("## Make")[0]):
        exec(example.source, namespace)
    command = re.search(r"^rankabstain (.*)", page, re.M)[1]
    assert main([*shlex.split(command), "--jobs", "1"]) == 0
    assert f"```text\n{capsys.readouterr().out}```" in page


@pytest.mark.slow
def test_the_commands_of_the_honest_page_end_with_a_broken_promise():
    page = (ROOT / "docs/honest.md").read_text("utf-8")
    namespace = {}
    for example in doctest.DocTestParser().get_examples(page):
        exec(example.source, namespace)
    commands = re.findall(r"^rankabstain (.*)", page, re.M)
    assert [main(shlex.split(command)) for command in commands] == [0, 0, 1]


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_every_page_is_in_the_sites_navigation():
    listed = re.findall(r"^docs/(.*)", (ROOT / ".ci/manual/navigation.md").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(page.stem for page in ROOT.glob("docs/*.md"))


@pytest.mark.slow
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


# What differs in the second row of each file of the formats page.
SECOND_ROWS = {
    "ant,0.9": "bee,0.8",
    "ant,0,12": "bee,5,0",
    "quick,3": "slow,9",
    "XPhos,63": "SPhos,41",
    "bus,1": "car,0",
    "u1": "u2",
    # A BLT file ends with its candidates and its title.
    "25 2 1 0": '0\n"Ann"\n"Bob"\n"Cy"\n"Vote"',
}


def test_each_file_of_the_formats_page_is_read_by_its_command():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    page = page.replace("` above `", "\\n")
    rows = re.findall(r"^\| [^|]* \| `(.*?)`.*? \| `(.*?)` \| `rankabstain (.*)` \|$", page, re.M)
    assert len(rows) == 22
    for header, row, command in rows:
        other = row
        for first, second in SECOND_ROWS.items():
            other = other.replace(first, second)
        header = header.replace("\\n", "\n")
        Path("FILE").write_text(f"{header}\n{row}\n{other}\n", "utf-8")
        assert main(shlex.split(command)) == 0, command
