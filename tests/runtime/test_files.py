import errno
import signal
import stat
from pathlib import Path

import pytest

from rankabstain._runtime.files import write_files

resource = pytest.importorskip("resource")


def test_a_private_file_stays_private():
    path = Path("out.csv")
    path.touch(0o600)
    write_files({path: b"new"})
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)


def test_running_out_of_room_names_the_file_and_keeps_the_old_one():
    path, limits = Path("out.csv"), resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_bytes(b"old")
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            write_files({Path("small.csv"): b"fits", path: bytes(2000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, "out.csv")
    assert {file.name: file.read_bytes() for file in Path().iterdir()} == {"out.csv": b"old"}
