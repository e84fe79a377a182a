"""Decorators that compile kernels with Numba, and the array types that kernels take."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import InTreeCacheLocator
from numpy.typing import NDArray

from maproom.kernels.cache import get_cache_directory

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = NDArray[Any]  # a structured array: one named column per field
Row: TypeAlias = Any  # one element of a Table; inside a kernel its columns are attributes

Function = TypeVar("Function", bound=Callable[..., Any])


class SourceHashLocator(InTreeCacheLocator):  # type: ignore[misc]
    """Directs Numba to the cache directory of the kernel's module."""

    def get_cache_path(self) -> str:
        return str(get_cache_directory(Path(self._py_file)))


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing.

    Reference counting is disabled, because in a small function it costs more than the
    computation. The function is inlined, which avoids passing its tables by value.

    A kernel that returns a tuple of arrays must not be called from an `allocating_kernel`, which
    would release references that were never counted.
    """
    return _compile_kernel(function, _nrt=False, forceinline=True)


def internal_kernel(function: Function) -> Function:
    """Compile a `kernel` that other modules' kernels call, and Python must not.

    Like a private kernel, it has no Python wrapper, which takes longer to compile than its body.
    """
    return _compile_kernel(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def cold_kernel(function: Function) -> Function:
    """Compile an `internal_kernel` that is large and seldom runs, without forcing it inline.

    Inlined, it would slow its caller even when it does not run.
    """
    return _compile_kernel(function, _nrt=False, no_cpython_wrapper=True)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that creates or returns arrays."""
    return _compile_kernel(function, _nrt=True)


def columns(**fields: Any) -> np.dtype[np.void]:
    """Return the row dtype of a Table. It has no padding, so equal tables have equal bytes."""
    return np.dtype(list(fields.items()))


@cache
def get_float_row_type(names: tuple[str, ...]) -> np.dtype[np.void]:
    """Return a row dtype of float32 columns. Cached, as Numba dispatches fastest by identity."""
    return columns(**dict.fromkeys(names, np.float32))


def _compile_kernel(function: Function, **options: bool) -> Function:
    # A Python wrapper is slow to compile, so a private kernel has none: only kernels can call it.
    options.setdefault("no_cpython_wrapper", function.__name__.startswith("_"))
    options["no_cfunc_wrapper"] = True
    # Numba picks the locator while decorating. Restore the setting, for the user's own kernels.
    user_locators = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{SourceHashLocator.__name__}"
    try:
        jit = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        dispatcher = jit(function)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = user_locators
    if options["no_cpython_wrapper"]:
        _reject_python_calls(dispatcher)
    return cast(Function, dispatcher)


def _reject_python_calls(dispatcher: Any) -> None:
    """Make a call from Python raise TypeError. Numba would call the missing wrapper, and crash."""

    def raise_error(*arguments: Any, **keywords: Any) -> None:
        raise TypeError(f"only kernels can call {dispatcher.__name__}; it has no Python wrapper")

    dispatcher._insert = lambda *arguments: None  # so that no call finds a compiled overload
    dispatcher._compile_for_args = raise_error
