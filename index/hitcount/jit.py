"""Decorators for kernels: loops that numba compiles on first call, and that release the GIL.

No other module imports numba, and this one does so only when a kernel first runs.
"""

import threading
from collections.abc import Callable
from functools import cache, update_wrapper
from typing import Any, cast

_dispatcher_lock = threading.Lock()


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Return `function` as a kernel whose machine code is cached on disk."""
    return cast(Function, _LazyKernel(function, is_inlined=False))


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Return `function` as a kernel that is inlined into, and cached with, its calling kernels."""
    return cast(Function, _LazyKernel(function, is_inlined=True))


class _LazyKernel:
    """A proxy for numba's dispatcher, so that a command that runs no kernel never imports numba."""

    __qualname__: str

    def __init__(self, function: Callable[..., Any], is_inlined: bool) -> None:
        update_wrapper(self, function)
        self._function = function
        self._is_inlined = is_inlined
        self._dispatcher: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return (self._dispatcher or self._get_dispatcher())(*args, **kwargs)

    @property
    def _numba_type_(self) -> Any:
        """The private attribute that numba reads when another kernel calls this one."""
        return self._get_dispatcher()._numba_type_

    def __reduce__(self) -> str:
        return self.__qualname__

    def _get_dispatcher(self) -> Any:
        with _dispatcher_lock:
            if self._dispatcher is None:
                self._dispatcher = _create_dispatcher(self._function, self._is_inlined)
        return self._dispatcher


def _create_dispatcher(function: Callable[..., Any], is_inlined: bool) -> Any:
    from numba import njit

    dispatcher: Any = njit(nogil=True, error_model="numpy", forceinline=is_inlined)(function)
    if not is_inlined:
        dispatcher._cache = _create_cache_class()(function)
    return dispatcher


@cache
def _create_cache_class() -> Any:
    """Return a disk cache like that of `cache=True`, which loads a kernel without the compiler.

    numba's own cache initializes the whole compiler before it reads a kernel. Skipping that saves
    every process about 200 module imports, `scipy.linalg` among them, and the registration of all
    of numba's implementations. Cached machine code needs only the runtime, unless it hashes
    strings. On a cache miss, compiling initializes the rest.

    `_cache`, `_load_overload` and `_guard_against_spurious_io_errors` are private to numba, which
    is why its minor version is pinned.
    """
    from numba.core.caching import FunctionCache
    from numba.core.runtime.nrt import rtsys

    class RuntimeOnlyCache(FunctionCache):
        def load_overload(self, sig: Any, target_context: Any) -> Any:
            rtsys.initialize(target_context)
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]

    return RuntimeOnlyCache
