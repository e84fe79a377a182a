import os

import pytest
from hypothesis import HealthCheck, settings

from helpers.stack import Databases, Stack
from maproom.common.child_process import raise_gc_threshold
from maproom.runtime.compilation import ensure_compiled

pytest_plugins = ["helpers.fixtures"]

raise_gc_threshold()
# The workers share the processors, and torch's threads would spin against each other.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["MAPROOM_PREPARATION_EFFORT"] = "0.02"  # for commands; `Stack` turns preparation off
# Seeded and quick. The first example may compile kernels, so there is no deadline.
settings.register_profile(
    "maproom",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("maproom")


def pytest_sessionstart():
    if "PYTEST_XDIST_WORKER" in os.environ:
        # Linux applies `nice` within a session, so other workers would starve a training job.
        os.setsid()
    ensure_compiled(print)  # or the workers would fill Numba's cache with no lock


def pytest_collection_modifyitems(items):
    if os.environ.get("MAPROOM_TEST_POSTGRESQL") != "all":
        items[:] = [item for item in items if not is_redundant_repeat(item)]
    for item in items:
        if {"browser", "stack"} <= set(item.fixturenames):  # so they run beside the other tests
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """Stop a worker's shared stacks after their xdist group, since an idle stack uses CPU too."""
    groups = get_xdist_groups(item)
    is_group_finished = groups and nextitem and groups != get_xdist_groups(nextitem)
    if is_group_finished and "PYTEST_XDIST_WORKER" in os.environ:
        item.session._setupstate.teardown_exact(None)  # pytest has no public call for this


def get_xdist_groups(item):
    return {marker.args[0] for marker in item.iter_markers("xdist_group")}


def is_redundant_repeat(item):
    return item.get_closest_marker("database_independent") and "postgresql" in item.name


# An xdist group runs in one worker, so each database's tests share one stack.
@pytest.fixture(
    scope="session",
    params=[
        pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in ("sqlite", "postgresql")
    ],
)
def databases(request):
    if request.param == "postgresql" and not os.environ.get("MAPROOM_TEST_POSTGRESQL"):
        pytest.skip("no PostgreSQL was started; `make test` starts one with pg_virtualenv")
    return Databases(request.param)


@pytest.fixture(scope="session")
def stack(tmp_path_factory, databases):
    """One `maproom up` for the tests that leave it as they found it."""
    data = tmp_path_factory.mktemp("données d'essai")
    # The workers keep every core busy, and that must not degrade the advice.
    options = "--metrics-port", "0", "--rest-port", "0", "--advice-deadline-s", "6"
    with Stack(data, *options, database=databases.new()) as stack:
        yield stack


@pytest.fixture
def client(stack):
    stack.wait_until_ready()
    return stack.client
