"""Every command says how it read its files, and names a cure as a flag."""

import csv
import json
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import pytest

from rankabstain.cli import main
from rankabstain.cli._reading.flags import flag

BALLOTS = "Election\nage,rank1,rank2\n" + "30,Ash,Elm\n\n41,Elm,skipped\n52,Elm,Ash\n63,Ash,Ash\n"
PREDICT = ["predict", "t.csv", "t.csv", "--threshold", "0.6", "--ranker", "constant"]


@pytest.mark.parametrize(
    "command",
    [
        ["consensus", "t.csv"],
        ["leaderboard", "t.csv"],
        ["evaluate", "t.csv", "--rankers", "constant", "--folds", "2", "--jobs", "1"],
        PREDICT,
    ],
)
def test_the_layout_and_what_was_skipped(command, capsys):
    Path("t.csv").write_text(BALLOTS)
    assert main([*command, "--choices", "rank1..rank2"]) == 0
    said = capsys.readouterr().err
    for part in [
        "4 rows",
        "read as choices from rank1, rank2",
        "labels: Ash, Elm",
        "1 × 'skipped'",
    ]:
        assert part in said
    assert "skipped 1 title row, 1 empty row" in said
    assert "skipped 1 later repeat" in said
    assert ("features: age" in said) == (command[0] in ("evaluate", "predict"))
    assert ("new rows" in said) == (command[0] == "predict")


def test_what_has_almost_no_data_is_named(capsys):
    rows = ["1,,ash,elm", "2,,elm,ash"] * 15 + ["3,7,ash,eml"]
    Path("t.csv").write_text("\n".join(["x,z,won,lost", *rows]))
    for command, part in [
        (["consensus", "t.csv", "--matches", "won,lost"], "labels with almost no data: eml\n"),
        ([*PREDICT, "--choices", "won,lost"], "features with almost no data: z\n"),
    ]:
        assert main(command) == 0
        assert part in capsys.readouterr().err
    Path("t.csv").write_text("x,class\n" + "1,ash\n2,elm\n" * 20 + "2,eml\n")
    assert main(["classify", "t.csv", "t.csv"]) == 0
    assert "classes with almost no data: eml;" in capsys.readouterr().err


def test_classify_says_it_too(capsys):
    Path("t.csv").write_text("x,class\n1,a\n\n2,b\n")
    assert main(["classify", "t.csv", "t.csv"]) == 0
    assert "classes: a, b; features: x; skipped 1 empty row" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"t.csv": "é,L1,L2\n1,1,2\n2,2,1\n"}, PREDICT),
        ({"t.csv": "x,class\n1,é\n2,b\n"}, ["classify", "t.csv", "t.csv"]),
        ({"s": "# é\n1 1:1\n2 2:1\n"}, ["classify", "s", "s"]),
        ({"t.jsonl": '{"order": "é>b"}\n'}, ["consensus", "t.jsonl"]),
        ({"t.soc": "2\n1,é\n2,b\n1,1,1\n1,1,2\n"}, ["consensus", "t.soc"]),
        (
            {"t.csv": "i,l,s\né,a,1\né,b,2\n", "f.csv": "i,x\né,1\n"},
            [*PREDICT, "--long", "i,l,s", "--features", "f.csv"],
        ),
    ],
)
def test_any_encoding_but_utf_8_is_named_for_every_file(files, words, encoding, capsys):
    for name, text in files.items():
        Path(name).write_text(text, encoding)
    assert main([*words, "--jobs", "1"]) == 0
    lines = [line for line in capsys.readouterr().err.splitlines() if line.startswith(words[1])]
    assert lines
    expected = 0 if encoding.startswith("utf-8") else len(files)
    for line in lines:
        assert line.count(f"decoded as {encoding}") == line.count("decoded") == expected


def test_a_suggestion_can_be_pasted_into_a_shell(capsys):
    Path("t.csv").write_text("When,-it's [Tea],-it's [Rum]\n3/4/2024,1st,2nd\n3/5/2024,1st,2nd\n")
    assert main(["consensus", "t.csv"]) == 2
    flags = shlex.split(capsys.readouterr().err.partition("would work:")[2])
    assert main(["consensus", "t.csv", *flags]) == 0
    assert "Tea > Rum" in capsys.readouterr().out
    assert main([*PREDICT, *flags]) == 2
    assert "Set --day-first or --month-first" in capsys.readouterr().err
    assert main([*PREDICT, *flags, "--month-first"]) == 0


@pytest.mark.parametrize(
    ("value", "posix", "windows"),
    [
        ("a..c", "a..c", "a..c"),
        ("it's [Tea],R&D", """"it's [Tea],R&D\"""", """"it's [Tea],R&D\""""),
        ("Łódź", '"Łódź"', '"Łódź"'),
        (r"a\b c", r'"a\b c"', r'"a\b c"'),
        ("cost in $US", "'cost in $US'", '"cost in $US"'),
        ('5" nail\\', "'5\" nail\\'", r'"5"" nail\\"'),
    ],
)
def test_hints_have_double_quotes_unless_the_shell_would_misread_them(
    value, posix, windows, monkeypatch
):
    assert shlex.split(posix) == [value]
    for platform, expected in [("linux", posix), ("win32", windows)]:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            assert flag("scores", value) == f"--scores {expected}"


@pytest.mark.parametrize(
    ("words", "held"),
    [
        ([*PREDICT, "--out", "o.csv"], "o.csv"),
        ([*PREDICT, "--graphs", "dot", "--graph-dir", "."], "2.dot"),
        (["fit", "t.csv", "--out", "model"], "model"),
        (["evaluate", "t.csv", "--out", "."], "results.csv"),
        (["leaderboard", "t.csv", "--graphs", "dot", "--graph-dir", "."], "leaderboard.dot"),
    ],
)
def test_an_output_that_excel_holds_open_is_found_before_the_work(words, held, monkeypatch, capsys):
    Path("t.csv").write_text("x,L1,L2\n1,1,2\n2,2,1\n")
    Path(held).write_text("earlier")
    really_open = Path.open

    def locked(path, mode="r", *args, **options):
        if path.name == held and mode not in ("r", "rb"):
            raise PermissionError(13, "Permission denied", str(path))
        return really_open(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", locked)
    assert main(words) == 2
    said = capsys.readouterr().err
    assert f"{held} cannot be written: it is read-only, or open in another program" in said
    assert "read as" not in said
    assert Path(held).read_text() == "earlier"


def test_labels_from_cells_stay_text_in_every_output():
    labels = ["=1+1", "<b>$x^$</b>", '@"q"']
    with open("t.csv", "w", newline="") as file:
        rows = ([f"=A{k}", k, *labels] for k in range(40))
        csv.writer(file).writerows([["id", "x", "p", "q", "r"], *rows])
    options = ["--choices", "p..r", "--id", "id", "--graphs", "graphml", "--graphs", "svg"]
    for command in (["consensus", "t.csv"], ["leaderboard", "t.csv"]):
        assert main([*command, *options, "--out", "o.csv", "--graph-dir", "."]) == 0
        with open("o.csv", newline="") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell[:1] in ("=", "@")]
        assert set(nx.read_graphml(f"{command[0]}.graphml")) == set(labels)
        assert not ElementTree.parse(f"{command[0]}.svg").findall(".//{*}b")
    assert main([*PREDICT, *options[:4], "--top", "2", "--out", "o.csv"]) == 0
    assert Path("o.csv").read_text().splitlines()[1].startswith("'=A0,\"'=1+1")
    assert main([*PREDICT, *options[:4], "--out", "o.jsonl"]) == 0
    assert json.loads(Path("o.jsonl").read_text().splitlines()[0])["may_be_best"] == ["=1+1"]
