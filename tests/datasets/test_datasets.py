import gzip
import hashlib
import io
import json
import os
from http.client import IncompleteRead
from urllib.error import URLError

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


ARFF = b"@relation r\n@attribute A1 numeric\n@attribute L1 {1,2,10}\n@attribute L2 {1,2,10}\n"
ARFF += b"@data\n0.5,10,2\n1.5,1,10\n"


class Response(io.BytesIO):
    def info(self):
        return {"Content-Encoding": "gzip"}


def serve(monkeypatch, deliver=Response, data_id=42865):
    """Stand in for OpenML. `deliver` makes the response from the compressed data file."""
    flags = {"is_target": "false", "is_ignore": "false", "is_row_identifier": "false"}
    features = [
        {"index": k, "name": name, "data_type": kind, "number_of_missing_values": 0, **flags}
        for k, (name, kind) in enumerate([("A1", "numeric"), ("L1", "nominal"), ("L2", "nominal")])
    ]
    description = {"id": data_id, "name": "vowel", "version": 1, "format": "ARFF", "file_id": 1}
    description |= {
        "description": "",
        "status": "active",
        "url": "https://openml.invalid/download/1",
    }
    description["md5_checksum"] = hashlib.md5(ARFF).hexdigest()
    answers = {
        "data_set_description": description,
        "data_features": {"feature": features},
        "data_qualities": {"quality": []},
    }

    def urlopen(request, *_, **__):
        if "download" in request.full_url:
            return deliver(gzip.compress(ARFF))
        assert request.full_url.endswith(f"/{data_id}")
        return Response(gzip.compress(json.dumps(answers).encode()))

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
    monkeypatch.setattr("sklearn.datasets._openml.time.sleep", lambda seconds: None)


def test_nominal_ranks_are_downloaded_as_numbers(tmp_path, monkeypatch):
    serve(monkeypatch)
    assert fetch_benchmark("vowel", tmp_path)[1].to_numpy().tolist() == [[10, 2], [1, 10]]
    assert list(tmp_path.rglob("*.gz"))


def failing(error):
    def deliver(data):
        raise error

    return deliver


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "deliver",
    [
        failing(URLError("no network")),
        failing(IncompleteRead(b"")),
        lambda data: Response(data[:-20]),
        lambda data: Response(data[:20] + bytes(20) + data[40:]),
        lambda data: Response(gzip.compress(ARFF[:-9])),
    ],
)
def test_a_failed_download_says_where_the_file_goes(deliver, tmp_path, monkeypatch):
    serve(monkeypatch, deliver)
    with pytest.raises(OSError, match="Could not download.*label_ranking.vowel.csv"):
        fetch_benchmark("vowel", tmp_path)
    serve(monkeypatch)
    assert len(fetch_benchmark("vowel", tmp_path)[1]) == 2


def test_digits_are_learnable():
    X, Y = ra.datasets.load_digits_ranking()
    assert ra.KNeighborsRanker(10).fit(X[::2], Y[::2]).score(X[1::2], Y[1::2]) > 0.7


@pytest.mark.slow
@pytest.mark.skipif("RANKABSTAIN_DATA" not in os.environ, reason="needs the benchmark data")
@pytest.mark.parametrize("model", ["plackett_luce", "mallows"])
def test_gamma_rises_on_vowel(model):
    result = ra.evaluation.cross_validate(
        *fetch_benchmark("vowel"), {"knn": ra.KNeighborsRanker(model=model)}, baseline=False
    )
    assert result.summary().tau["knn"] > 0.88
    assert result.curves.gamma[::-25][::-1].is_monotonic_increasing


def test_the_sets_with_ties_have_their_own_folder_and_ids(tmp_path, monkeypatch):
    serve(monkeypatch, data_id=42866)
    assert len(fetch_benchmark("vowel", tmp_path, ties=True)[1]) == 2
    (tmp_path / "ties").mkdir()
    (tmp_path / "ties/yeast.csv").write_text("A1,L1,L2\nwinter,1,1\n")
    assert fetch_benchmark("yeast", tmp_path, ties=True)[1].to_numpy().tolist() == [[1, 1]]
    for name, ties in [("yeast", False), ("cold", True), ("vowel", "unknown")]:
        with pytest.raises(ValueError, match="must be"):
            fetch_benchmark(name, tmp_path, ties=ties)
