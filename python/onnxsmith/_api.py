from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from onnxsmith import _executable, _hub
from onnxsmith._errors import InputError, VerificationError
from onnxsmith._results import Comparison, Inspection, Optimization, Terminal

if TYPE_CHECKING:
    import onnx
    from typing_extensions import Unpack

PathLike: TypeAlias = "str | os.PathLike[str]"
Model: TypeAlias = "PathLike | onnx.ModelProto"
Data: TypeAlias = "PathLike | Mapping[str, Any] | Sequence[Mapping[str, Any]]"
Shapes: TypeAlias = "Mapping[str, Sequence[int | None]]"


class Quantization(TypedDict, total=False):
    """The flags that say how weights are quantized."""

    method: Literal["rtn", "search", "calibrated"]
    block_size: int
    asymmetric: bool
    accuracy_level: int
    bits_per_weight: float
    embeddings: bool
    include: str | Sequence[str]
    exclude: str | Sequence[str]
    max_error: float
    quant_format: Literal["QOperator", "QDQ"]


def _model_file(model: Model, scratch: Path) -> Path:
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


def _data_path(data: Data | None, scratch: Path) -> Path | None:
    if data is None or isinstance(data, str | os.PathLike):
        return None if data is None else Path(data)
    import numpy as np

    scratch.mkdir()
    for number, feeds in enumerate([data] if isinstance(data, Mapping) else data):
        np.savez(scratch / f"{number}.npz", **feeds)
    return scratch


def _flags(shapes: Shapes | None, dims: Mapping[str, int] | None, **options: object) -> list[str]:
    words = [f"--dim={name}={size}" for name, size in (dims or {}).items()]
    for name, sizes in (shapes or {}).items():
        words.append(f"--shape={name}=" + "x".join("?" if size is None else str(size) for size in sizes))
    for name, value in options.items():
        if value is not None and value is not False:
            words.append(f"--{name}" if value is True else f"--{name}={value}")
    return words


def _listed(names: str | Sequence[str]) -> str | None:
    return (names if isinstance(names, str) else ",".join(names)) or None


def optimize(
    model: Model,
    output: PathLike | None = None,
    *,
    target: Literal["cpu", "cuda", "dml", "onnx"] = "cpu",
    precision: Literal["fp32", "fp16", "int8", "int4"] | None = None,
    keep_io_types: bool = False,
    force_fp32_ops: str | Sequence[str] = (),
    calibrate: bool = True,
    opset: int | None = None,
    runtime_version: str | None = None,
    shapes: Shapes | None = None,
    dims: Mapping[str, int] | None = None,
    freeze_initializers: bool = False,
    assume: Literal["right-padded", "no-padding"] | None = None,
    require_fused: bool = False,
    disable: str | Sequence[str] = (),
    external_data: bool = False,
    overwrite: bool = False,
    verify: bool = True,
    require_verified: bool = False,
    data: Data | None = None,
    tolerance: float | None = None,
    memory_limit: int | str | None = None,
    runtime: PathLike | None = None,
    threads: int | None = None,
    explain: bool = False,
    **quantization: Unpack[Quantization],
) -> Optimization:
    """Simplifies, fuses and converts a model for a target, and checks the result against it.

    `model` is a file, a folder of models, an hf://owner/name/path address or a ModelProto, which is not changed.
    Without `output` the result comes back as a ModelProto in `.model`. `data` is a path, or arrays by input name, or
    a list of those. The other arguments are the flags of `onnxsmith optimize`.

    Raises InputError for a bad file or option, and VerificationError when the result differs or falls short of
    what was required.
    """
    flags = _flags(
        shapes,
        dims,
        target=target,
        precision=precision,
        keep_io_types=keep_io_types,
        force_fp32_ops=_listed(force_fp32_ops),
        no_calibrate=not calibrate,
        opset=opset,
        runtime_version=runtime_version,
        freeze_initializers=freeze_initializers,
        assume=assume,
        require_fused=require_fused,
        disable=_listed(disable),
        use_external_data_format=external_data,
        overwrite=overwrite,
        no_verify=not verify,
        require_verified=require_verified,
        tolerance=tolerance,
        memory_limit=memory_limit,
        runtime=runtime,
        threads=threads,
        explain=explain,
    )
    return _transform("optimize", model, output, data, flags + _quantization_flags(quantization))


def quantize(
    model: Model,
    output: PathLike | None = None,
    *,
    precision: Literal["int4", "int8"] = "int4",
    target: Literal["cpu", "cuda", "dml", "onnx"] = "cpu",
    runtime_version: str | None = None,
    freeze_initializers: bool = False,
    external_data: bool = False,
    overwrite: bool = False,
    verify: bool = True,
    require_verified: bool = False,
    data: Data | None = None,
    tolerance: float | None = None,
    memory_limit: int | str | None = None,
    runtime: PathLike | None = None,
    threads: int | None = None,
    explain: bool = False,
    **quantization: Unpack[Quantization],
) -> Optimization:
    """Stores weights in 4 or 8 bits and changes nothing else. Arguments and errors are as for `optimize`."""
    flags = _flags(
        None,
        None,
        precision=precision,
        target=target,
        runtime_version=runtime_version,
        freeze_initializers=freeze_initializers,
        use_external_data_format=external_data,
        overwrite=overwrite,
        no_verify=not verify,
        require_verified=require_verified,
        tolerance=tolerance,
        memory_limit=memory_limit,
        runtime=runtime,
        threads=threads,
        explain=explain,
    )
    return _transform("quantize", model, output, data, flags + _quantization_flags(quantization))


def _quantization_flags(options: Quantization) -> list[str]:
    words: list[str] = []
    for name, value in options.items():
        if name not in Quantization.__annotations__:
            raise TypeError(f"unexpected keyword argument '{name}'")
        for each in value if isinstance(value, list | tuple) else [value]:
            words += _flags(None, None, **{name: each})
    return words


def _transform(
    command: str, model: Model, output: PathLike | None, data: Data | None, flags: list[str]
) -> Optimization:
    if output is None and "--use_external_data_format" in flags:
        raise InputError("external_data needs an output path")
    if output is None and isinstance(model, str | os.PathLike) and Path(model).is_dir():
        raise InputError(f"{model}: a folder needs an output path")
    with tempfile.TemporaryDirectory(prefix="onnxsmith-") as folder:
        scratch = Path(folder)
        destination = scratch / "optimized.onnx" if output is None else Path(output)
        paths = _flags(None, None, output=destination, data=_data_path(data, scratch / "data"))
        report = _executable.run(command, flags + paths, [_model_file(model, scratch / "model.onnx")])
        if "error" in report:
            raise VerificationError(report["error"])
        optimized = None
        if output is None:
            import onnx

            optimized = onnx.load(destination)
            report.update(output=None, data_file=None)
    return Optimization(
        output=None if output is None else destination,
        model=optimized,
        nodes_before=report["nodes_before"],
        nodes_after=report["nodes_after"],
        verified=report["verified"],
        not_verified_because=report.get("not_verified_because"),
        warnings=report["warnings"],
        report=report,
    )


def inspect(model: Model, *, shapes: Shapes | None = None, dims: Mapping[str, int] | None = None) -> Inspection:
    """Describes a model without reading its weights."""
    with tempfile.TemporaryDirectory(prefix="onnxsmith-") as folder:
        report = _executable.run("inspect", _flags(shapes, dims), [_model_file(model, Path(folder, "model.onnx"))])
    return Inspection(
        inputs=[Terminal(**each) for each in report["inputs"]],
        outputs=[Terminal(**each) for each in report["outputs"]],
        nodes=report["nodes"],
        operators=report["operators"],
        parameters=report["parameters"],
        flops=report["flops"],
        report=report,
    )


def compare(
    reference: Model,
    candidate: Model,
    *,
    tolerance: float | None = None,
    shapes: Shapes | None = None,
    dims: Mapping[str, int] | None = None,
    data: Data | None = None,
    memory_limit: int | str | None = None,
    runtime: PathLike | None = None,
    threads: int | None = None,
) -> Comparison:
    """Runs two models on the same inputs. Models that differ give a false result, not an exception."""
    with tempfile.TemporaryDirectory(prefix="onnxsmith-") as folder:
        scratch = Path(folder)
        inputs = _data_path(data, scratch / "data")
        options = _flags(
            shapes, dims, tolerance=tolerance, data=inputs, memory_limit=memory_limit, runtime=runtime, threads=threads
        )
        files = [_model_file(reference, scratch / "reference.onnx"), _model_file(candidate, scratch / "candidate.onnx")]
        report = _executable.run("compare", options, files)
    return Comparison(same=report["same"], different_because=report.get("different_because"), report=report)
