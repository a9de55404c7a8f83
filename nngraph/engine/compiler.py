"""How kernels are compiled and cached."""

import hashlib
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
from numba import config, from_dtype, njit, types
from numba.core import event

from nngraph import activations, arrays

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Any, **options: bool) -> Any:
    """A function that only other kernels call. It compiles once for all kinds of integer argument."""
    dispatcher = njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function)
    typed = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: typed([*map(_widest, kinds)], named)
    return dispatcher


def inline(function: Any) -> Any:
    """A kernel that is small, or has a single caller."""
    return kernel(function, forceinline=True)


def _widest(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


class _Notice(event.Listener):
    """Says, once in a process, why nothing seems to happen."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and sys.stderr:
            self.said = True
            print("nngraph: compiling the engine; later runs start at once.", file=sys.stderr, flush=True)

    def on_end(self, ended: event.Event) -> None:
        pass


_notice = _Notice()
_lock = threading.Lock()
_compiled: dict[tuple[Any, np.dtype[Any]], Any] = {}


def compiled(function: Any, dtype: np.dtype[Any]) -> Callable[..., int]:
    """An entry point for one precision, from the disk cache where possible.

    Its annotations fix its types, so a call with others fails instead of compiling again.
    """
    with _lock:
        if (function, dtype) not in _compiled:
            with event.install_listener("numba:compile", _notice):
                _compiled[function, dtype] = _compile(function, dtype)
        return _compiled[function, dtype]


def _compile(function: Any, dtype: np.dtype[Any]) -> Any:
    real = from_dtype(dtype)
    kinds = {
        "Reals": real[::1],
        "Data": types.Array(real, 1, "C", readonly=True),
        "Code": types.int32[::1],
        "Longs": types.int64[::1],
        "Doubles": types.float64[::1],
        "int": types.int64,
    }
    signature = tuple(kinds[kind] for name, kind in function.__annotations__.items() if name != "return")
    # Numba's cache misses changes in other files, so the name holds a hash of them all.
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{dtype}_{_fingerprint()}"
    dispatcher = njit(nogil=True, **_OPTIONS)(named)
    with suppress(RuntimeError):  # no folder is writable
        dispatcher.enable_caching()
        dispatcher._cache = _Forgiving(dispatcher._cache)
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


class _Forgiving:
    """A Numba cache in which a damaged file is a miss, and a full disk costs only the caching."""

    def __init__(self, cache: Any) -> None:
        self._cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *key: Any) -> Any:
        try:
            return self._cache.load_overload(*key)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self._cache.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(OSError):
            self._cache.save_overload(*entry)


def _fingerprint() -> str:
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(activations.__file__), Path(arrays.__file__)]
    text = b"".join(path.read_bytes() for path in sources) + bytes([bool(config.BOUNDSCHECK)])
    return hashlib.sha256(text).hexdigest()[:12]
