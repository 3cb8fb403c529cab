"""The ways in which evolane compiles a function."""

import hashlib
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# Where nothing is allocated, reference counting (_nrt) would only add atomic operations.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def _cache_folder() -> str:
    # Numba checks only a function's own file, and would keep stale code after a callee changed.
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    digest = hashlib.sha256(str([(path, path.stat().st_mtime_ns) for path in sources]).encode())
    digest.update(version("evolane").encode())  # for the constants that kernels import
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("evolane")
    return str(Path(root, digest.hexdigest()[:16]))


CACHE_FOLDER = _cache_folder()


def is_cached() -> bool:
    python = f"py{sys.version_info.major}{sys.version_info.minor}"
    return any(Path(CACHE_FOLDER).rglob(f"*step_worlds*.{python}.nbi"))


def inline(function: Function) -> Function:
    """A helper that dissolves into its caller, so that its values stay in registers."""
    compiled = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def stage(function: Function) -> Function:
    """A larger piece that only other compiled code calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def reordering_stage(function: Function) -> Function:
    """A stage whose sums may be taken in any order, so that they vectorise."""
    options = _OPTIONS | {"fastmath": {"reassoc", "contract"}}
    return cast(Function, numba.njit(no_cpython_wrapper=True, **options)(function))


def kernel(function: Function, allocates: bool = False) -> Function:
    """An entry point for Python: cached on disk, and run without the GIL."""
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, CACHE_FOLDER
    try:
        options = _OPTIONS | {"_nrt": allocates}
        return cast(Function, numba.njit(nogil=True, cache=True, **options)(function))
    finally:
        config.CACHE_DIR = users_folder


def allocating_kernel(function: Function) -> Function:
    return kernel(function, allocates=True)
