from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from onnxsmith import _executable
from onnxsmith._errors import InputError
from onnxsmith._flags import (
    Data,
    Job,
    Model,
    Names,
    Npu,
    Numbers,
    PathLike,
    Quantization,
    Shapes,
    SizeSets,
    data_path,
    flags,
    job_flags,
    model_file,
    run_job,
    scratch_folder,
    size_flags,
    with_commas,
)
from onnxsmith._results import Comparison, Inspection, Optimization, Terminal

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Transformation(Job, Quantization, total=False):
    """The flags that `optimize` and `quantize` share."""

    target: str
    runtime_version: str | None
    freeze_initializers: bool
    judge_by_parts: bool
    explain: bool
    blame: bool
    reproducer: PathLike | None
    report: PathLike | None


class Optimizing(Transformation, Npu, total=False):
    """Those, and the flags for an NPU."""


def optimize(
    model: Model,
    output: PathLike | None = None,
    *,
    precision: Literal["fp32", "fp16", "int8", "int4"] | None = None,
    keep_io_types: bool = False,
    force_fp32_ops: Names = (),
    calibrate: bool = True,
    opset: int | None = None,
    shapes: Shapes | None = None,
    dims: SizeSets | None = None,
    assume: Literal["right-padded", "no-padding"] | None = None,
    require_fused: bool = False,
    rules: PathLike | Sequence[PathLike] = (),
    disable: Names = (),
    **options: Unpack[Optimizing],
) -> Optimization:
    """Simplifies, fuses and converts a model for a target, and checks the result against it.

    `model` is a file, a folder of models, an hf://owner/name/path address or a ModelProto, which is not changed.
    Without `output` the result comes back as a ModelProto in `.model`. `data` is a path, or arrays by input name, or
    a list of those. The other arguments are the flags of `onnxsmith optimize`.

    Raises InputError for a bad file or option, and VerificationError when the result differs or falls short of
    what was required.
    """
    words = flags(
        precision=precision,
        keep_io_types=keep_io_types,
        force_fp32_ops=force_fp32_ops or None,
        no_calibrate=not calibrate,
        opset=opset,
        assume=assume,
        require_fused=require_fused,
        rules=rules,
        disable=disable or None,
    )
    if output is None and any(options.get(name) for name in ("split", "compile", "check", "board")):
        raise InputError("splitting and compiling need an output path")
    return _transform("optimize", model, output, words + size_flags(shapes, dims), options, Optimizing)


def quantize(
    model: Model,
    output: PathLike | None = None,
    *,
    precision: Literal["int4", "int8"] = "int4",
    **options: Unpack[Transformation],
) -> Optimization:
    """Stores weights in 4 or 8 bits and changes nothing else. Arguments and errors are as for `optimize`."""
    return _transform("quantize", model, output, flags(precision=precision), options, Transformation)


def _transform(
    command: str, model: Model, output: PathLike | None, words: list[str], options: Transformation, known: type
) -> Optimization:
    words += flags(no_blame=not options.pop("blame", True))
    with scratch_folder() as scratch:
        words += job_flags(options, known.__annotations__, scratch)
        report, optimized = run_job(command, model, output, words, scratch)
    return Optimization(
        output=None if output is None else Path(output),
        model=optimized,
        nodes_before=report["nodes_before"],
        nodes_after=report["nodes_after"],
        verified=report["verified"],
        not_verified_because=report.get("not_verified_because"),
        warnings=report["warnings"],
        report=report,
    )


def inspect(
    model: Model,
    *,
    shapes: Shapes | None = None,
    dims: SizeSets | None = None,
    cuts: bool = False,
    target: str | None = None,
) -> Inspection:
    """Describes a model without reading its weights. `cuts` and `target` add "cuts" and "npu" to `.report`."""
    with scratch_folder() as scratch:
        words = size_flags(shapes, dims) + flags(cuts=cuts, target=target)
        report = _executable.run("inspect", words, [model_file(model, scratch / "model.onnx")])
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
    layers: bool = False,
    report: PathLike | None = None,
    tolerance: float | None = None,
    shapes: Shapes | None = None,
    dims: SizeSets | None = None,
    data: Data | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    memory_limit: int | str | None = None,
    runtime: PathLike | None = None,
    threads: int | None = None,
) -> Comparison:
    """Runs two models on the same inputs. Models that differ give a false result, not an exception.

    Either may be a parts.json. With `layers`, `.report` has "layers" and "first_difference".
    """
    with scratch_folder() as scratch:
        words = size_flags(shapes, dims) + flags(
            layers=layers,
            report=report,
            tolerance=tolerance,
            data=data_path(data, scratch / "data"),
            mean=with_commas(mean),
            std=with_commas(std),
            memory_limit=memory_limit,
            runtime=runtime,
            threads=threads,
        )
        files = [model_file(reference, scratch / "reference.onnx"), model_file(candidate, scratch / "candidate.onnx")]
        found = _executable.run("compare", words, files)
    return Comparison(same=found["same"], different_because=found.get("different_because"), report=found)
