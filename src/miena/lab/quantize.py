"""Turns an ONNX model's convolutions and wide linear layers into 8-bit integers."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime import quantization


def quantize(path: Path, faces: NDArray[np.float32]) -> None:
    """`faces` are (N, C, S, S) examples, which set the range of each activation."""
    batches = ({"faces": np.ascontiguousarray(face[None])} for face in faces)

    class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, NDArray[np.float32]] | None:
            return next(batches, None)

    quantization.quantize_static(
        path,
        path,
        Calibration(),
        nodes_to_quantize=_integer_nodes(onnx.load(path).graph),
        per_channel=True,
        reduce_range=True,  # Processors without VNNI would saturate on full 8-bit weights.
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"OpTypesToExcludeOutputQuantization": ["MatMul"]},
    )


def _integer_nodes(graph: onnx.GraphProto) -> list[str]:
    """The full convolutions with what lies between them, and the tokens' linear layers."""
    sizes = {weight.name: list(weight.dims) for weight in graph.initializer}
    integer: set[str] = set()
    names = ["none"]  # An empty list would mean every node.
    for node in graph.node:
        if node.op_type == "Conv":
            fits = sizes.get(node.input[1], [0, 0])[1] > 3
        else:
            fits = node.op_type in ("Relu", "MaxPool", "Add") and integer.issuperset(node.input)
        if fits:
            integer.update(node.output)
            names.append(node.name)
        elif node.op_type == "MatMul" and node.input[1] in sizes:  # Its output stays float.
            names.append(node.name)
    return names
