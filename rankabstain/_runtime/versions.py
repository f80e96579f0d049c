"""The versions that results depend on."""

from importlib.metadata import version

from rankabstain._version import __version__

# The libraries that do numerical work for us, so that another version may change a result.
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")


def versions() -> dict[str, str]:
    """The version of this package and of each numerical library, by name."""
    installed = {name: version(name) for name in _LIBRARIES}
    return {"rankabstain": __version__, **installed}
