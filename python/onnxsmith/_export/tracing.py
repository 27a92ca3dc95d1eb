from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

import onnxsmith
from onnxsmith._export.checking import Check, Session

OPSET = 17
Tensors = Mapping[str, Any]


class Wrapper(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any, compute: Callable[..., Tensors], names: Sequence[str]) -> None:
        super().__init__()
        self.model = model
        self.compute = compute
        self.names = names

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(self.compute(**dict(zip(self.names, inputs, strict=True))).values())


def export_traced(
    model: Any, compute: Callable[..., Tensors], samples: Sequence[Tensors], axes: Mapping[str, str], path: Path
) -> Check:
    """Traces `compute` on the first sample, and checks it on all. `axes` are like "batch,,height,width", by name."""
    wanted = [compute(**sample) for sample in samples]
    names = [*samples[0], *wanted[0]]
    dynamic = {name: axes[name.partition(".")[0]].split(",") for name in names}
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        traced = Path(scratch, "model.onnx")
        torch.onnx.export(
            Wrapper(model, compute, list(samples[0])).eval(),
            tuple(samples[0].values()),
            str(traced),
            input_names=list(samples[0]),
            output_names=list(wanted[0]),
            dynamic_axes={name: {i: size for i, size in enumerate(sizes) if size} for name, sizes in dynamic.items()},
            opset_version=OPSET,
            dynamo=False,
        )
        # Above 2 GB, PyTorch writes a file for each tensor.
        onnxsmith.edit(traced, path, verify=False)
    return Session(path).check(list(zip(samples, wanted, strict=True)))
