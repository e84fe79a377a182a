"""Where compiled kernels are cached."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

_MAPROOM_DIRECTORY = Path(__file__).parents[1]
# Parsing every module would add a third of a second to the start of each process.
_IMPORT_PATTERN = re.compile(r"^ *(?:from (\S+) )?import (\([^)]*\)|.*)", re.MULTILINE)


def get_cache_root() -> Path:
    """Return the parent of all kernel cache directories."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("maproom") / "kernels")


@cache
def get_cache_directory(module_file: Path) -> Path:
    """Return the cache directory for the kernels of one module.

    Numba misses a change in another module's function or constant, so the directory is named
    after the content of the module and of all that it imports, directly or not. The install path
    is not part of the key: a second install of the same sources compiles nothing.
    """
    return get_cache_root() / f"{module_file.stem}-{hash_sources([module_file])}"


def hash_sources(module_files: Iterable[Path]) -> str:
    """Return a hash of the modules, all that they import, and Python's and Numba's versions."""
    sources = set(module_files)
    unvisited = list(sources)
    while unvisited:
        imported_files = _list_imported_files(unvisited.pop()) - sources
        sources |= imported_files
        unvisited += imported_files
    digests = sorted(map(_hash_file, sources))
    return hashlib.sha256(_get_compiler_tag() + b"".join(digests)).hexdigest()[:16]


@cache
def _get_compiler_tag() -> bytes:
    return f"{sys.implementation.cache_tag} {version('numba')}".encode()


@cache
def _hash_file(source: Path) -> bytes:
    return hashlib.sha256(source.read_bytes()).digest()


@cache
def _list_imported_files(module_file: Path) -> frozenset[Path]:
    """Return the sources in a `maproom` directory that the module imports."""
    roots = {_MAPROOM_DIRECTORY, *(path for path in module_file.parents if path.name == "maproom")}
    names = []
    for package, members in _IMPORT_PATTERN.findall(module_file.read_text(encoding="utf-8")):
        prefix = f"{package}." if package.strip(".") else package
        names += [package, *(prefix + member for member in re.findall(r"[\w.]+", members))]
    stems = [stem for name in names for stem in _resolve_name(name, module_file, roots)]
    candidates = [path for stem in set(stems) for path in (f"{stem}.py", f"{stem}/__init__.py")]
    return frozenset(filter(Path.is_file, map(Path, candidates)))


def _resolve_name(dotted_name: str, module_file: Path, roots: set[Path]) -> list[str]:
    """Return the paths, without a suffix, that an absolute or relative module name can have."""
    name = dotted_name.lstrip(".")
    if level := len(dotted_name) - len(name):
        return [f"{module_file.parents[level - 1]}/{name.replace('.', '/')}"]
    if name.startswith("maproom."):
        return [f"{root.parent}/{name.replace('.', '/')}" for root in roots]
    return []
