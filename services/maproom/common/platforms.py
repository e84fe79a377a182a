"""What differs between operating systems."""

import os
import sys

from maproom.common.errors import FailedPreconditionError

IS_LINUX = sys.platform == "linux"
IS_POSIX = os.name == "posix"


def require_posix(command: str) -> None:
    """The services need Unix sockets, signals and file locks."""
    if not IS_POSIX:
        raise FailedPreconditionError(
            f"`{command}` needs Linux or macOS; on Windows, run it in WSL"
        )
