"""The lowest versions that pyproject.toml allows, which `.ci/lowest` installs."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from threadpoolctl import threadpool_info

PYPROJECT = Path(__file__).parent.parent / "pyproject.toml"


def allowed_versions():
    """The versions that users may have of each library, with the extras that are for them."""
    project = tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]
    lines = list(project["dependencies"])
    for extra in ("plot", "io", "distributed"):
        lines += project["optional-dependencies"][extra]
    return {requirement.name: requirement.specifier for requirement in map(Requirement, lines)}


def test_every_library_has_a_floor():
    assert [name for name, allowed in allowed_versions().items() if "0.0.1" in allowed] == []


@pytest.mark.parametrize(("name", "version"), [("scikit-learn", "1.7.2"), ("threadpoolctl", "3.4")])
def test_versions_that_are_known_to_fail_are_excluded(name, version):
    assert version not in allowed_versions()[name]


def test_threadpoolctl_finds_the_blas_whose_threads_are_to_be_limited():
    blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]["name"]
    if "openblas" not in blas:
        pytest.skip(f"numpy uses {blas}, which may have no threads to limit.")
    assert "openblas" in [library["internal_api"] for library in threadpool_info()]
