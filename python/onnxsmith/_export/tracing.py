from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from transformers import masking_utils

import onnxsmith
from onnxsmith._export.checking import Check, Session
from onnxsmith._export.spelling import HAS_VERSION_4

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


def traceable_masks() -> contextlib.AbstractContextManager[Any]:
    """transformers 4 builds attention masks with vmap, which cannot be traced."""

    def by_broadcasting(rule: Callable[..., Any]) -> Callable[..., Any]:
        def mask(batch: Any, head: Any, query: Any, key: Any) -> Any:
            allowed = rule(batch[:, None, None, None], head[:, None, None], query[:, None], key)
            return allowed.expand(batch.shape[0], 1, query.shape[0], key.shape[0])

        return mask

    if not HAS_VERSION_4:
        return contextlib.nullcontext()
    return mock.patch.multiple(
        masking_utils, _vmap_for_bhqkv=by_broadcasting, TransformGetItemToIndex=contextlib.nullcontext
    )


def trace(
    model: Any,
    compute: Callable[..., Tensors],
    sample: Tensors,
    axes: Mapping[str, Mapping[int, str]],
    path: Path,
    opset: int = OPSET,
) -> None:
    """`axes` has the dynamic sizes of each input and then each output, in their order."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, traceable_masks():
        traced = Path(scratch, "model.onnx")
        torch.onnx.export(
            Wrapper(model, compute, list(sample)).eval(),
            tuple(sample.values()),
            str(traced),
            input_names=list(sample),
            output_names=[name for name in axes if name not in sample],
            dynamic_axes=axes,
            opset_version=opset,
            dynamo=False,
        )
        # Above 2 GB, PyTorch writes a file for each tensor.
        onnxsmith.edit(traced, path, verify=False)


def export_traced(
    model: Any, compute: Callable[..., Tensors], samples: Sequence[Tensors], axes: Mapping[str, str], path: Path
) -> Check:
    """Traces `compute` on the first sample, and checks it on all. `axes` are like "batch,,height,width", by name."""
    wanted = [compute(**sample) for sample in samples]
    sizes = {name: axes[name.partition(".")[0]].split(",") for name in [*samples[0], *wanted[0]]}
    dynamic = {name: {i: size for i, size in enumerate(each) if size} for name, each in sizes.items()}
    trace(model, compute, samples[0], dynamic, path)
    return Session(path).check(list(zip(samples, wanted, strict=True)))
