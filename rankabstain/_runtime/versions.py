"""The versions that results depend on."""

from importlib.metadata import version

from rankabstain._version import __version__

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")


def versions() -> dict[str, str]:
    """What the results depend on."""
    return {"rankabstain": __version__, **{name: version(name) for name in _LIBRARIES}}
