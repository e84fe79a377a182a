"""The processor cores that this process may use."""


def count_machine_cores() -> int:
    """Return the cores that the affinity mask and a container's CPU quota allow."""
    import loky  # slow to import

    core_count: int = loky.cpu_count()
    return core_count
