"""Small files for the readers' tests."""

from pathlib import Path

from rankabstain.io import read_rankings
from rankabstain.rankings import to_orders


def write(content, name="t.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(content, **options):
    return read_rankings(write(content), **options)


def orders(content, **options):
    """Each row as text such as "a>b=c"."""
    return [
        ">".join("=".join(sorted(group)) if isinstance(group, set) else group for group in order)
        for order in to_orders(read(content, **options).Y)
    ]
