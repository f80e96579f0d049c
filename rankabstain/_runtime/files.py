"""Writing files so that a failure leaves neither half a file nor a lost earlier one."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if pressed:
        raise KeyboardInterrupt


def check_writable(path: Path) -> None:
    """Fail now if `write_files` could not put a file at this path later."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, but a file is to be written there.")
    if path.exists() and not path.is_file():
        return
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise PermissionError(f"{path} cannot be written: {nearest} is not a writable folder.")
    try:
        # Windows lets nobody write to a file that Excel has open. This mode changes nothing in it.
        path.open("r+b").close()
    except FileNotFoundError:
        pass
    except PermissionError:
        raise PermissionError(
            f"{path} cannot be written: it is read-only, or open in another program such as "
            "Excel. Close it, or choose another name."
        ) from None


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file under a temporary name, and only then give each its own."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            check_writable(path)
            if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
                path.write_bytes(content)
                continue
            goal = path.resolve()
            goal.parent.mkdir(parents=True, exist_ok=True)
            drafts[goal] = goal.with_name(f".{uuid.uuid4().hex}.tmp")
            # The file that is replaced may be private, so its draft starts out private too.
            drafts[goal].touch(0o600 if goal.exists() else 0o666)
            drafts[goal].write_bytes(content)
            # After a power cut, the new name must not stand for data that never reached the disk.
            with drafts[goal].open("ab") as draft:
                os.fsync(draft.fileno())
            if goal.exists():
                shutil.copymode(goal, drafts[goal])
        with _interrupt_deferred():
            for path, written in drafts.items():
                written.replace(path)
    except OSError as error:
        # A full disk names no file, and other errors would name the temporary one.
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for written in drafts.values():
            written.unlink(missing_ok=True)
