import json
from pathlib import Path

import pytest

from rankabstain.cli import main

COMMAND = ["consensus", "t.csv", "--weight", "n", "--components"]


@pytest.mark.parametrize("model", ["plackett_luce", "mallows"])
def test_each_camp_gets_its_share_and_order(model, capsys):
    Path("t.csv").write_text("order,n\na>b>c>d,60\nb>a>c>d,10\nd>c>b>a,27\nd>c>a>b,3\n")
    assert main([*COMMAND, "2", "--model", model, "--format", "jsonl", "--graphs", "dot"]) == 0
    camps = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [camp["order"] for camp in camps] == ["a > b > c > d", "d > c > b > a"]
    assert [camp["share"] for camp in camps] == pytest.approx([0.7, 0.3], abs=0.01)
    assert Path("rankabstain-graphs/camp-2.dot").exists()
    assert main([*COMMAND, "auto"]) == 0
    said = capsys.readouterr()
    assert "Camp 2, 30.0%" in said.out and "BIC chose 2" in said.err
    assert main([*COMMAND, "2", "--ties", "equal"]) == 2
