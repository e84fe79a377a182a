"""Atomic file writes that survive a kill or a power failure."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from maproom.common.platforms import IS_POSIX


def write_atomically(file: Path, content: bytes) -> None:
    """Replace `file` atomically and durably, creating its directory if necessary."""
    with open_atomically(file) as stream:
        stream.write(content)


@contextmanager
def open_atomically(file: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `file` if the block exits without an exception."""
    file = file.resolve()  # a symbolic link keeps its target
    create_directory(file.parent)
    temporary_file = file.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with temporary_file.open("xb") as stream:
            if file.exists():
                shutil.copymode(file, temporary_file)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary_file.replace(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        temporary_file.unlink(missing_ok=True)
    _sync_directory(file.parent)


def create_directory(directory: Path) -> None:
    """Create `directory` and its parents durably."""
    if not directory.is_dir():
        create_directory(directory.parent)
        directory.mkdir(exist_ok=True)
        _sync_directory(directory.parent)


def _sync_directory(directory: Path) -> None:
    if not IS_POSIX:  # Windows cannot open a directory
        return
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
