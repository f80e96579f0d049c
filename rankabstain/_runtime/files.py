"""Writing files so that a failure leaves neither half a file nor a lost earlier one."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


def check_writable(path: Path) -> None:
    """Fail now if `write_files` could not put a file at this path later."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, but a file is to be written there.")
    if _is_pipe_or_device(path):
        return
    # Missing folders will be made, so what matters is the nearest one that exists.
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise PermissionError(f"{path} cannot be written: {nearest} is not a writable folder.")
    try:
        # Windows lets nobody write to a file that Excel has open. Opening it in this mode finds
        # that out, and changes nothing in the file.
        path.open("r+b").close()
    except FileNotFoundError:
        pass
    except PermissionError:
        raise PermissionError(
            f"{path} cannot be written: it is read-only, or open in another program such as "
            "Excel. Close it, or choose another name."
        ) from None


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file as a draft under a temporary name, and only then rename them all."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            check_writable(path)
            if _is_pipe_or_device(path):
                # A renamed draft would replace it with a plain file.
                path.write_bytes(content)
                continue
            goal = path.resolve()
            goal.parent.mkdir(parents=True, exist_ok=True)
            drafts[goal] = goal.with_name(f".{uuid.uuid4().hex}.tmp")
            _write_draft(drafts[goal], content, goal)
        with _interrupt_deferred():
            for path, draft in drafts.items():
                draft.replace(path)
    except OSError as error:
        # An error without a number comes from `check_writable`, and names the file already.
        if error.errno is None:
            raise
        # The system's own errors name the draft or, for a full disk, no file at all.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _is_pipe_or_device(path: Path) -> bool:
    """Whether a path that is no folder names something other than a file, like /dev/stdout."""
    return path.exists() and not path.is_file()


def _write_draft(draft: Path, content: bytes, goal: Path) -> None:
    """Write `content` through to the disk, with the permissions of `goal` if that exists."""
    if goal.exists():
        # The file that is replaced may be private, so its draft starts out private too.
        draft.touch(0o600)
    else:
        draft.touch(0o666)
    draft.write_bytes(content)
    # After a power cut, the new name must not stand for data that never reached the disk.
    with draft.open("ab") as file:
        os.fsync(file.fileno())
    if goal.exists():
        shutil.copymode(goal, draft)


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Hold back Ctrl-C until the block has ended, so that it cannot stop the block halfway."""
    # Only the main thread is ever interrupted, and only it may set a handler.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupts: list[int] = []
    usual_handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    if interrupts:
        raise KeyboardInterrupt
