import json
import warnings
import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

import rankabstain as ra
from rankabstain._runtime import archive
from tests.storage import models

KEPT = Path(__file__).parent / "format_1"
DOCUMENT = "rankabstain.json"
VALUES = [None, -1, 0, 1, 2, 10**30, 0.5, 1e300, float("nan"), True, "", "mallows", "equal", [], {}]


def members_of(name):
    with zipfile.ZipFile(KEPT / f"{name}.model") as file:
        return {member: file.read(member) for member in file.namelist()}


def write(members, honest=True):
    """An `honest` file has a right checksum, so that only the checks of its fields can stop it."""
    if honest:
        members.pop("sha256.txt")
        members["sha256.txt"] = archive.checksum(members)
    with zipfile.ZipFile("bad.model", "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


def npy(array):
    np.save(file := BytesIO(), array)
    return file.getvalue()


def places(item):
    for key in list(item) if isinstance(item, dict) else range(len(item)):
        yield item, key
        if isinstance(item[key], dict | list):
            yield from places(item[key])


def pick(rng, options):
    return options[rng.integers(len(options))]


def damage(members, rng):
    if rng.random() < 0.5:
        document = json.loads(members[DOCUMENT])
        found = list(places(document["model"]))
        (holder, key), (other, its_key) = pick(rng, found), pick(rng, found)
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = pick(rng, [pick(rng, VALUES), json.loads(json.dumps(other[its_key]))])
        members[DOCUMENT] = json.dumps(document).encode()
        return
    name = pick(rng, [name for name in members if name.endswith(".npy")])
    array = np.load(BytesIO(members[name]))
    changed = array.astype(float if array.dtype.kind == "f" else int)
    wild = (
        [np.nan, np.inf, 1e150, 1e-300, 0, -1]
        if array.dtype.kind == "f"
        else [-1, 0, 1, 3, 39, 2**40]
    )
    changed.flat[rng.integers(array.size, size=min(array.size, 2))] = pick(rng, wild)
    flat = np.atleast_1d(array)
    others = [flat[1:], flat[:0], flat[::-1], flat.T, array[None], 0 * array, array.astype("f2")]
    members[name] = npy(pick(rng, [changed, pick(rng, others)]))


@pytest.mark.slow
@pytest.mark.parametrize("name", models.NAMES)
def test_a_damaged_file_is_refused_or_can_be_used(name, trials=25):
    rng, whole, refused = np.random.default_rng(models.NAMES.index(name)), members_of(name), 0
    for _ in range(trials):
        with warnings.catch_warnings(action="ignore"):
            damage(members := dict(whole), rng)
            write(members)
            try:
                model = ra.load("bad.model")
            except ValueError as error:
                assert str(error).startswith("bad.model does not open")
                refused += 1
                continue
            # A column's new name, say, leaves a sound model, which may then refuse these rows.
            with suppress(ValueError):
                models.predictions(name, model)
    assert refused > trials / 5


def test_damaged_bytes_are_refused_unless_they_mean_nothing():
    content, rng = (KEPT / "forest.model").read_bytes(), np.random.default_rng(0)
    expected = np.load(KEPT / "forest.npz")
    for place in rng.integers(len(content), size=150).tolist():
        Path("bad.model").write_bytes(content[:place])
        with pytest.raises(ValueError, match=r"bad.model .* cut short"):
            ra.load("bad.model")
        Path("bad.model").write_bytes(content[:place] + rng.bytes(1) + content[place + 1 :])
        with suppress(ValueError):
            models.assert_same(models.predictions("forest", ra.load("bad.model")), expected, 1e-9)


def edited(old, new):
    return lambda members: {DOCUMENT: members[DOCUMENT].replace(old, new)}


@pytest.mark.parametrize(
    ("change", "honest", "message"),
    [
        (edited(b'"format": 1', b'"format": 2'), False, "format 2.*Upgrade"),
        (edited(b'"mass"', b'"size"'), False, "altered"),
        (edited(b'"linear"', b'"os.system"'), True, "unknown kind 'os.system'"),
        (edited(b'"n_features": 3', b'"n_features": 4'), True, "model.feature_names must"),
        (lambda _: {DOCUMENT: b"[" * 100_000}, True, "damaged"),
        (lambda _: {DOCUMENT: b"{}"}, True, "something else"),
        (lambda _: {"0.npy": npy(np.array([print]))}, True, "only numbers"),
        (
            lambda m: {"0.npy": m["0.npy"].replace(b"(3, 4), }      ", b"(3000000, 4), }")},
            True,
            "size",
        ),
    ],
)
def test_the_cause_is_named(change, honest, message):
    members = members_of("linear")
    write(members | change(members), honest)
    with pytest.raises(ValueError, match=f"bad.model .*{message}"):
        ra.load("bad.model")


def test_other_files_are_refused():
    np.savez("arrays.npz", np.eye(2))
    Path("model.pickle").write_bytes(b"cos\nmkdir\n(S'ran'\ntR.")
    for path in ("arrays.npz", "model.pickle"):
        with pytest.raises(ValueError, match=f"{path} .*another kind"):
            ra.load(path)
    assert not Path("ran").exists()


def test_a_file_that_unpacks_past_the_limit_is_not_unpacked():
    with zipfile.ZipFile("bad.model", "w") as file:
        for name, content in members_of("linear").items():
            file.writestr(name, content)
        file.getinfo("0.npy").file_size = 5 * 10**9
    with pytest.raises(ValueError, match="5,000 MB, and the limit is 4,000 MB"):
        ra.load("bad.model")
