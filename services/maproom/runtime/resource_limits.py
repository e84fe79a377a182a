"""Limits for a child process that runs a user's model."""

import resource

from maproom.common.platforms import IS_LINUX


def limit_resources(memory_bytes: int, cpu_s: int) -> None:
    """Limit this process, which then dumps no core. Only Linux enforces a limit on memory."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s + 1))
    if IS_LINUX:
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
