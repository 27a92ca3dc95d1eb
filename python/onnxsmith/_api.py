from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxsmith._errors import InputError
from onnxsmith._flags import report_of, run_job
from onnxsmith._options import CompareOptions, InspectOptions, OptimizeOptions, QuantizeOptions
from onnxsmith._results import Comparison, Inspection, Optimization, Terminal
from onnxsmith._types import Measure, Model, PathLike

if TYPE_CHECKING:
    from typing_extensions import Unpack


def optimize(
    model: Model,
    output: PathLike | None = None,
    *,
    measure: Measure | None = None,
    min_score: float | None = None,
    **options: Unpack[OptimizeOptions],
) -> Optimization:
    """Simplifies, fuses and converts a model for a target, and checks the result against it.

    `model` is a file, a folder of models, an hf://owner/name/path address or a ModelProto, which is not changed.
    Without `output` the result comes back as a ModelProto in `.model`. `data` is a path; a list of texts, pairs,
    chats, pictures or files; or arrays by input name, or a list of those. With `precision="auto"`, `measure` is given
    the path of each variant, and must return at least `min_score` for it. The other keywords are the options of
    `onnxsmith optimize`.

    Raises InputError for a bad file or option, and VerificationError when the result differs or falls short of
    what was required.
    """
    if output is None and any(options.get(name) for name in ("split", "compile", "check", "board")):
        raise InputError("splitting and compiling need an output path")
    return _transform("optimize", options, OptimizeOptions, model, output, measure, min_score)


def quantize(model: Model, output: PathLike | None = None, **options: Unpack[QuantizeOptions]) -> Optimization:
    """Quantizes to 4 or 8 bits without other rewrites. Arguments and errors are as for `optimize`."""
    return _transform("quantize", options, QuantizeOptions, model, output)


def _transform(
    command: str, options: Mapping[str, Any], known: type, model: Model, output: PathLike | None, *scoring: Any
) -> Optimization:
    report, optimized = run_job(command, options, known, model, output, *scoring)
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


def inspect(model: Model, **options: Unpack[InspectOptions]) -> Inspection:
    """Describes a model without reading its weights. `cuts` and `target` add "cuts" and "npu" to `.report`."""
    report = report_of("inspect", options, InspectOptions, model)
    return Inspection(
        inputs=[Terminal(**each) for each in report["inputs"]],
        outputs=[Terminal(**each) for each in report["outputs"]],
        nodes=report["nodes"],
        operators=report["operators"],
        parameters=report["parameters"],
        flops=report["flops"],
        report=report,
    )


def compare(reference: Model, candidate: Model, **options: Unpack[CompareOptions]) -> Comparison:
    """Runs two models on the same inputs. Models that differ give a false result, not an exception.

    Either may be a parts.json. With `layers`, `.report` has "layers" and "first_difference".
    """
    found = report_of("compare", options, CompareOptions, reference, candidate)
    return Comparison(same=found["same"], different_because=found.get("different_because"), report=found)
