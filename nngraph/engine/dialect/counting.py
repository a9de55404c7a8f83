"""The kernels' loop: a comparison and an addition.

Numba's `range` first works out the number of turns, which costs more than many of these loops do.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from nngraph.engine.dialect.packs import primitive


class Counter(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Counter", types.intp)


@register_model(Counter)
class _CounterModel(models.StructModel):
    def __init__(self, manager: Any, kind: Counter) -> None:
        members = [("next", types.EphemeralPointer(types.intp)), ("stop", types.intp), ("step", types.intp)]
        super().__init__(manager, kind, members)


@primitive(lambda start, stop=None, step=None: Counter())
def upto(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """`range` with a step above 0."""
    given = [context.cast(builder, *pair, types.intp) for pair in zip(values, signature.args, strict=True)]
    start, stop, step, *_ = [cgutils.intp_t(0)] * (len(given) == 1) + given + [cgutils.intp_t(1)]
    return cgutils.make_anonymous_struct(builder, [cgutils.alloca_once_value(builder, start), stop, step])


@lower_builtin("iternext", Counter)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    place, stop, step = cgutils.unpack_tuple(builder, values[0], 3)
    value = builder.load(place)
    result.set_valid(builder.icmp_signed("<", value, stop))
    result.yield_(value)
    builder.store(builder.add(value, step, flags=["nsw"]), place)
