from pathlib import Path

import pytest

from rankabstain.io import read_features, read_rankings
from rankabstain.rankings import to_orders

KEYS = "@relation r\n@attribute instance_id string\n@attribute repetition numeric\n"
RUNS = ["i,1,A,0.03,crash", "i,1,B,50,ok", "i,1,C,100.2,timeout", "j,1,A,7,ok", "j,1,B,101,ok"]
RUNS += ["j,1,C,?,memout"]
DESCRIPTION = "performance_measures:\n- secs\nperformance_type:\n- runtime\nmaximize:\n - no\n"


def runs(path, rows=RUNS, measures=("secs",)):
    columns = "".join(f"@attribute {name} numeric\n" for name in measures)
    status = "@attribute runstatus {ok , timeout , memout , crash}\n@data\n"
    Path(path).write_text(f"{KEYS}@attribute algorithm string\n{columns}{status}" + "\n".join(rows))
    return path


def scenario(description=DESCRIPTION + "algorithm_cutoff_time: 100", **options):
    Path("s").mkdir()
    runs("s/algorithm_runs.arff", **options)
    Path("s/description.txt").write_text(description)
    Path("s/feature_values.arff").write_text(f"{KEYS}@attribute size numeric\n@data\nj,1,5\ni,1,?")
    Path("s/cv.arff").write_text(f"{KEYS}@attribute fold numeric\n@data\nj,2,9\nj,1,1\ni,1,2")
    return "s"


@pytest.mark.parametrize("tail", ["", "/algorithm_runs.arff"])
def test_a_scenario_is_read_whole(tail):
    data = read_rankings(scenario() + tail)
    assert data.costs.to_numpy().tolist() == [[1000, 50, 1000], [7, 1000, 1000]]
    assert data.scores.equals(data.costs) and not data.higher_is_better
    assert to_orders(data.Y) == [["B", {"A", "C"}], ["A", {"B", "C"}]]
    assert (list(data.ids), list(data.folds), list(data.X)) == (["i", "j"], [2, 1], ["size"])


def test_a_scenario_can_be_the_new_rows():
    data = read_rankings(scenario())
    repeated = f"{KEYS}@attribute size numeric\n@data\nj,1,5\nj,2,7\ni,1,2"
    Path("s/feature_values.arff").write_text(repeated)
    for path in ("s", "s/feature_values.arff"):
        new = read_features(path, data)
        assert (len(new), new["size"].to_dict()) == (2, {"i": 2, "j": 6})


def test_failed_runs_tie_for_last_without_a_description():
    data = read_rankings(runs("r.arff", measures=["runtime"]))
    assert to_orders(data.Y) == [["B", {"A", "C"}], ["A", "B", "C"]]
    assert data.folds is None


def test_a_quality_is_data_unless_a_failed_run_has_none():
    old_style = "performance_measures: secs, other\nmaximize: true, false\n"
    old_style += "performance_type: solution_quality, runtime\nalgorithm_cutoff_time: ?"
    rows = [",0,".join(row.rsplit(",", 1)) for row in RUNS]
    data = read_rankings(scenario(old_style, rows=rows, measures=["secs", "other"]))
    assert to_orders(data.Y) == [["C", "B", "A"], ["B", "A", "C"]]
    assert data.costs.equals(-data.scores)
    assert "2 runs that are not ok keep their recorded quality" in data.notes


@pytest.mark.parametrize(("higher", "expected"), [(True, "ACBD"), (False, "BCAD")])
def test_without_a_description_a_time_out_keeps_its_quality_but_a_crash_is_last(higher, expected):
    rows = ["i,1,A,7,timeout", "i,1,B,3,timeout", "i,1,C,5,ok", "i,1,D,0,crash"]
    data = read_rankings(runs("r.arff", rows, ["clauses"]), higher_is_better=higher)
    assert to_orders(data.Y) == [list(expected)]


def test_of_two_measures_run_times_still_point_down():
    rows = ["i,1,A,1,1,ok", "i,1,B,50,0,timeout", "j,1,A,50,0,timeout", "j,1,B,50,0,timeout"]
    path = runs("r.arff", rows, ["runtime", "solved"])
    data = read_rankings(path, long="instance_id,algorithm,runtime")
    assert to_orders(data.Y) == [["A", "B"], [{"A", "B"}]]
    assert list(data.X) == []


def test_a_scenarios_repeated_runs_are_averaged():
    assert read_rankings(scenario(rows=[*RUNS, "i,2,B,3,crash"])).costs.B[0] == 525


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ("a: [", "description.txt: this is not valid YAML"),
        ("some words", "description.txt: it must have lines"),
        (DESCRIPTION + "algorithm_cutoff_time: 1h", "must be a positive number or \\?, got '1h'"),
    ],
)
def test_a_faulty_description_is_named(description, message):
    with pytest.raises(ValueError, match=message):
        read_rankings(scenario(description))


def test_a_measure_of_unknown_direction_is_refused():
    with pytest.raises(ValueError, match="which way this measure points"):
        read_rankings(scenario("algorithm_cutoff_time: 5", measures=["value"]))


def test_another_folder_is_refused():
    with pytest.raises(ValueError, match="has no algorithm_runs.arff"):
        read_rankings(".")


def test_costs_are_scores_with_lower_better():
    Path("t.csv").write_text("a,b\n3,\n0,2\n")
    assert read_rankings("t.csv", scores="a,b").costs.fillna(9).to_numpy().tolist() == [
        [-3, 9],
        [0, -2],
    ]
    assert read_rankings("t.csv", scores="a,b", higher_is_better=False).costs.a[0] == 3
    Path("t.csv").write_text("L1,L2\n1,2\n")
    assert read_rankings("t.csv").costs is None
