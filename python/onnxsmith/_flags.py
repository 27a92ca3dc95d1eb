"""Turns Python arguments into the words and files that the executable takes."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from onnxsmith import _executable, _hub
from onnxsmith._errors import InputError, VerificationError

if TYPE_CHECKING:
    import onnx

PathLike: TypeAlias = "str | os.PathLike[str]"
Model: TypeAlias = "PathLike | onnx.ModelProto"
Data: TypeAlias = "PathLike | Mapping[str, Any] | Sequence[Mapping[str, Any]]"
Shapes: TypeAlias = "Mapping[str, Sequence[int | None]]"
Numbers: TypeAlias = "float | Sequence[float]"
SizeSets: TypeAlias = "Mapping[str, int | Sequence[int]]"
Names: TypeAlias = "str | Sequence[str]"


class Job(TypedDict, total=False):
    """The flags of every command that writes models."""

    external_data: bool
    overwrite: bool
    verify: bool
    require_verified: bool
    data: Data | None
    mean: Numbers | None
    std: Numbers | None
    tolerance: float | None
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


class Quantization(TypedDict, total=False):
    """The flags that say how weights are quantized."""

    method: Literal["rtn", "search", "calibrated"]
    block_size: int
    asymmetric: bool
    accuracy_level: int
    bits_per_weight: float
    embeddings: bool
    include: Names
    exclude: Names
    max_error: float
    quant_format: Literal["QOperator", "QDQ"]


class Npu(TypedDict, total=False):
    """The flags for an NPU."""

    split: Names
    cpu_parts: Sequence[int]
    allow_misfits: bool
    compile: bool
    rknn_python: PathLike
    optimization_level: int
    single_core: bool
    quantized_algorithm: Literal["normal", "mmse", "kl_divergence", "gdq"]
    quantized_method: Literal["channel", "layer"]
    compile_timeout: float
    check: bool
    board: str
    min_cosine: float


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="onnxsmith-") as folder:
        yield Path(folder)


def model_file(model: Model, scratch: Path) -> Path:
    if isinstance(model, str) and model.startswith(_hub.PREFIX):
        return _hub.download(model)
    if isinstance(model, str | os.PathLike):
        return Path(model)
    if not hasattr(model, "graph"):
        raise TypeError(f"expected a path or an onnx.ModelProto, not {type(model).__name__}")
    import onnx

    if sum(tensor.ByteSize() for tensor in model.graph.initializer) < 1 << 30:
        scratch.write_bytes(model.SerializeToString())
    else:
        copy = onnx.ModelProto()  # saving external data empties the tensors, and the caller's must stay
        copy.CopyFrom(model)
        onnx.save(copy, scratch, save_as_external_data=True, location=f"{scratch.name}.data")
    return scratch


def data_path(data: Data | None, scratch: Path) -> Path | None:
    if data is None or isinstance(data, str | os.PathLike):
        return None if data is None else Path(data)
    import numpy as np

    scratch.mkdir()
    for number, feeds in enumerate([data] if isinstance(data, Mapping) else data):
        np.savez(scratch / f"{number}.npz", **feeds)
    return scratch


def flags(**options: object) -> list[str]:
    """A list repeats its flag, and a mapping does so with NAME=VALUE."""
    words = []
    for name, value in options.items():
        if isinstance(value, Mapping):
            words += [f"--{name}={key}={each}" for key, each in value.items()]
        elif isinstance(value, list | tuple):
            words += [f"--{name}={each}" for each in value]
        elif value is not None and value is not False:
            words.append(f"--{name}" if value is True else f"--{name}={value}")
    return words


def with_commas(numbers: Numbers | None) -> str | None:
    if numbers is None:
        return None
    return ",".join(map(str, numbers)) if isinstance(numbers, Sequence) else str(numbers)


def size_flags(shapes: Shapes | None, dims: SizeSets | None) -> list[str]:
    spelled = {
        name: "x".join("?" if size is None else str(size) for size in sizes) for name, sizes in (shapes or {}).items()
    }
    return flags(dim={name: with_commas(sizes) for name, sizes in (dims or {}).items()}, shape=spelled)


def job_flags(options: Mapping[str, Any], known: Mapping[str, object], scratch: Path) -> list[str]:
    """`known` are the annotations of the TypedDict that `options` should be."""
    rest = dict(options)
    if unknown := sorted(rest.keys() - known.keys()):
        raise TypeError(f"unexpected keyword argument '{unknown[0]}'")
    renamed = flags(
        use_external_data_format=rest.pop("external_data", False),
        no_verify=not rest.pop("verify", True),
        data=data_path(rest.pop("data", None), scratch / "data"),
        **{name: with_commas(rest.pop(name, None)) for name in ("mean", "std", "cpu_parts")},
    )
    return renamed + flags(**rest)


def run_job(
    command: str, model: Model, output: PathLike | None, words: list[str], scratch: Path
) -> tuple[dict[str, Any], onnx.ModelProto | None]:
    """Returns the report and, when no output is named, the result as a ModelProto."""
    if output is None and "--use_external_data_format" in words:
        raise InputError("external_data needs an output path")
    if output is None and isinstance(model, str | os.PathLike) and Path(model).is_dir():
        raise InputError(f"{model}: a folder needs an output path")
    destination = scratch / "result.onnx" if output is None else output
    report = _executable.run(command, words + flags(output=destination), [model_file(model, scratch / "model.onnx")])
    if "error" in report:
        raise VerificationError(report["error"], report)
    if output is not None:
        return report, None
    import onnx

    report.update(output=None, data_file=None)
    return report, onnx.load(destination)
