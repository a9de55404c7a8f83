"""What threads need to share memory: ordered reads and writes of int64, and whole tuples."""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nngraph.engine.dialect.packs import primitive
from nngraph.engine.dialect.spans import Emitter, on_spans


@on_spans(lambda span, i: types.int64)
def peek(e: Emitter) -> Any:
    """Read ``span[i]``, and with it all that its writer wrote before."""
    return e.builder.load_atomic(e.pointer(e.cast(1)), "acquire", 8)


@on_spans(lambda span, i, value: types.int64)
def publish(e: Emitter) -> Any:
    """Write ``span[i]`` after all earlier writes. Gives the old value."""
    return e.builder.atomic_rmw("xchg", e.pointer(e.cast(1)), e.cast(2), "acq_rel")


@on_spans(lambda span, i, amount: types.int64)
def fetch_add(e: Emitter) -> Any:
    """Add to ``span[i]`` in one indivisible step. Gives the old value."""
    return e.builder.atomic_rmw("add", e.pointer(e.cast(1)), e.cast(2), "acq_rel")


def _as_tuple(e: Emitter) -> Any:
    return e.builder.bitcast(e.pointer(cgutils.intp_t(0)), e.values[1].type.as_pointer())


@on_spans(lambda span, items: types.none)
def put(e: Emitter) -> Any:
    """Write a tuple at the span."""
    e.builder.store(e.values[1], _as_tuple(e))
    return e.context.get_dummy_value()


@on_spans(lambda span, like: like)
def get(e: Emitter) -> Any:
    """Read a tuple of the same types as `like`."""
    return e.builder.load(_as_tuple(e))


@primitive(lambda: types.none)
def pause(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Tell the processor that this is a waiting loop."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        kind = ir.FunctionType(ir.VoidType(), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), [])
    return context.get_dummy_value()
