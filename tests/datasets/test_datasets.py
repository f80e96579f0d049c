import os
from types import SimpleNamespace
from urllib.error import URLError

import pandas as pd
import pytest

import rankabstain as ra
from rankabstain.datasets import _benchmarks, fetch_benchmark


def test_a_local_file_is_preferred(tmp_path, monkeypatch):
    (tmp_path / "label_ranking").mkdir()
    (tmp_path / "label_ranking/iris.csv").write_text("A1,L1,L2\n0.5,2,1\n")
    monkeypatch.setenv("RANKABSTAIN_DATA", str(tmp_path))
    monkeypatch.setattr(_benchmarks, "fetch_openml", None)
    X, Y = fetch_benchmark("iris")
    assert (X.to_dict("list"), Y.to_dict("list")) == ({"A1": [0.5]}, {"L1": [2], "L2": [1]})


def test_openml_categories_become_numbers(tmp_path, monkeypatch):
    def fetch(data_id, **options):
        assert data_id == 42865
        return SimpleNamespace(
            frame=pd.DataFrame(
                {"A1": [0.5], "L1": pd.Categorical(["10"]), "L2": pd.Categorical(["2"])}
            )
        )

    monkeypatch.setattr(_benchmarks, "fetch_openml", fetch)
    assert fetch_benchmark("vowel", tmp_path)[1].to_numpy().tolist() == [[10, 2]]


def test_offline_it_says_where_the_file_goes(tmp_path, monkeypatch):
    def fetch(**options):
        raise URLError("no network")

    monkeypatch.setattr(_benchmarks, "fetch_openml", fetch)
    with pytest.raises(OSError, match="label_ranking.vowel.csv"):
        fetch_benchmark("vowel", tmp_path)


def test_digits_are_learnable():
    X, Y = ra.datasets.load_digits_ranking()
    assert ra.KNeighborsRanker(10).fit(X[::2], Y[::2]).score(X[1::2], Y[1::2]) > 0.7


@pytest.mark.skipif("RANKABSTAIN_DATA" not in os.environ, reason="needs the benchmark data")
@pytest.mark.parametrize("model", ["plackett_luce", "mallows"])
def test_gamma_rises_on_vowel(model):
    result = ra.evaluation.cross_validate(
        *fetch_benchmark("vowel"), {"knn": ra.KNeighborsRanker(model=model)}, baseline=False
    )
    assert result.summary().tau["knn"] > 0.88
    assert result.curves.gamma[::-25][::-1].is_monotonic_increasing
