"""The key of the kernel cache, and filling the cache from several processes."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from helpers.paths import ROOT
from maproom.kernels.cache import hash_sources

PRINT_DIRECTORY_NAME = """
import runpy, sys
from pathlib import Path
root = Path(sys.argv[1])
get_cache_directory = runpy.run_path(root / "kernels/cache.py")["get_cache_directory"]
print(get_cache_directory(root / "games/hex/rules.py").name)
"""
RECORD_READER = """
import json, numpy as np
from maproom.kernels.jit import columns, kernel
from maproom.runtime.shared_cache import enable_concurrent_compilation
TABLES = [
    np.array([(1, 2)], columns(health=np.int64, ammo=np.int64)),
    np.array([(1, 2)], columns(ammo=np.int64, health=np.int64)),
]
@kernel
def read_health(table):
    return table[0].health
def print_loaded_kernels():
    report = {"values": list(map(read_health, TABLES))}
    report["cache_hit_count"] = len(read_health.stats.cache_hits)
    symbols = {overload.fndesc.mangled_name for overload in read_health.overloads.values()}
    print(json.dumps(report | {"symbol_count": len(symbols)}))
"""


def copy_sources(destination):
    ignore = shutil.ignore_patterns("*.pyc")
    return shutil.copytree(ROOT / "services" / "maproom", destination / "maproom", ignore=ignore)


def append_statement(source_file):
    source_file.write_text(f"{source_file.read_text()}CHANGED = 1\n")


def get_directory_name(root):
    return subprocess.check_output([sys.executable, "-c", PRINT_DIRECTORY_NAME, root])


@pytest.mark.parametrize(
    "source",
    ["games/view.py", "games/hex/geometry.py", "games/hex/rules.py", "kernels/jit.py"],
)
def test_a_change_in_a_reachable_source_changes_the_key(tmp_path, source):
    root = copy_sources(tmp_path)
    name_before = get_directory_name(root)
    append_statement(root / source)
    assert get_directory_name(root) != name_before


def test_a_change_in_a_module_that_is_not_imported_keeps_the_key(tmp_path):
    root = copy_sources(tmp_path)
    name_before = get_directory_name(root)
    append_statement(root / "games/hex/expert.py")
    assert get_directory_name(root) == name_before


@pytest.mark.parametrize(
    "statement",
    [
        "import maproom.games.hex.added as added",
        "from maproom.games.hex import (\n    geometry,\n    added,\n)",
        "from maproom.games.hex.added import VALUE",
        "from . import added",
        "if True:\n    from ..hex.added import VALUE",
    ],
)
def test_the_key_follows_each_form_of_import(tmp_path, statement):
    root = copy_sources(tmp_path)
    (root / "games/hex/rules.py").write_text(statement)
    (root / "games/hex/added.py").write_text("VALUE = 1\n")
    name_before = get_directory_name(root)
    append_statement(root / "games/hex/added.py")
    assert get_directory_name(root) != name_before


def test_a_change_outside_the_games_that_kernels_import_changes_the_hash_of_the_games(tmp_path):
    first_root, second_root = copy_sources(tmp_path / "first"), copy_sources(tmp_path / "second")
    append_statement(second_root / "common/errors.py")
    assert len({hash_sources(root.glob("games/*.py")) for root in (first_root, second_root)}) == 2


def test_a_second_install_has_the_same_key(tmp_path):
    expected_name = get_directory_name(ROOT / "services" / "maproom")
    assert get_directory_name(copy_sources(tmp_path)) == expected_name


def test_two_processes_specialise_one_kernel_without_a_name_collision(tmp_path):
    (tmp_path / "reader.py").write_text(RECORD_READER)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def start_python(code):
        command = [sys.executable, "-c", f"from reader import *; {code}"]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE)

    compilers = [
        start_python(f"enable_concurrent_compilation({index}); read_health(TABLES[{index}])")
        for index in range(2)
    ]
    for compiler in compilers:
        compiler.communicate()
    output, _ = start_python("print_loaded_kernels()").communicate()
    assert json.loads(output) == {"values": [1, 2], "cache_hit_count": 2, "symbol_count": 2}
