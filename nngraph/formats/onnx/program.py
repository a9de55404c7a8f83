"""An ONNX graph under construction, and the neurons' values in its tensors."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from nngraph.arrays import Ints


class Program:
    """Operators in order. A tensor is its name; a number or an array becomes a constant."""

    WHOLE = TensorProto.INT64

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.real = helper.np_dtype_to_tensor_dtype(dtype)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        """Add an operator, and give its result."""
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        name = name or f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any) -> str:
        """Reals in the network's precision, and whole numbers as indices."""
        array = np.asarray(value)
        array = array.astype(self.dtype if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def needed_for(self, results: list[str]) -> tuple[list[NodeProto], list[TensorProto]]:
        """The operators and the constants that these tensors depend on."""
        needed, nodes = set(results), []
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.append(node)
        return nodes[::-1], [constant for constant in self._constants if constant.name in needed]


class Columns:
    """Numbered values that lie in the columns of several ``[sample, column]`` tensors."""

    def __init__(self, op: Program, count: int) -> None:
        self._op = op
        self._tensors: list[str] = []
        self._widths: list[int] = []
        self._tensor, self._column = np.zeros((2, count), int)

    def put(self, numbers: Ints, tensor: str) -> None:
        """Say that the columns of this tensor are these values."""
        self._tensor[numbers], self._column[numbers] = len(self._tensors), np.arange(len(numbers))
        self._tensors.append(tensor)
        self._widths.append(len(numbers))

    def take(self, numbers: Ints) -> str:
        """A tensor with these values as its columns."""
        used, which = np.unique(self._tensor[numbers], return_inverse=True)
        starts = np.cumsum([0, *(self._widths[k] for k in used)])
        tensors, columns = [self._tensors[k] for k in used], starts[which] + self._column[numbers]
        joined = self._op("Concat", *tensors, axis=1) if len(tensors) > 1 else tensors[0]
        is_whole = len(columns) == starts[-1] and (columns == np.arange(len(columns))).all()
        return joined if is_whole else self._op("Gather", joined, columns, axis=1)
