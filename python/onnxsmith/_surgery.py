from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxsmith._flags import Job, Model, Names, PathLike, Shapes, flags, job_flags, run_job, scratch_folder, size_flags
from onnxsmith._results import Surgery

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _operate(command: str, model: Model, output: PathLike | None, words: list[str], job: Job) -> Surgery:
    with scratch_folder() as scratch:
        report, proto = run_job(command, model, output, words + job_flags(job, Job.__annotations__, scratch), scratch)
    return Surgery(
        output=None if output is None else Path(report["output"]),
        model=proto,
        files=[] if output is None else [Path(each["path"]) for each in report["models"]],
        verified=report["verified"],
        not_verified_because=report.get("not_verified_because"),
        warnings=report["warnings"],
        report=report,
    )


def _frozen(value: object, scratch: Path) -> object:
    if isinstance(value, str | os.PathLike | int | float):
        return value
    import numpy as np

    if isinstance(value, list | tuple):
        return str(np.ravel(value).tolist()) if np.ndim(value) < 2 else _frozen(np.asarray(value), scratch)
    np.save(scratch, np.asarray(value))
    return scratch


def edit(
    model: Model,
    output: PathLike | None = None,
    *,
    rename: Mapping[str, str] | None = None,
    keep_outputs: Names = (),
    add_outputs: Names = (),
    input_types: Mapping[str, str] | None = None,
    freeze: Mapping[str, Any] | None = None,
    shapes: Shapes | None = None,
    dims: Mapping[str, int] | None = None,
    rename_dims: Mapping[str, str] | None = None,
    metadata: Mapping[str, str | None] | None = None,
    **job: Unpack[Job],
) -> Surgery:
    """Changes what a model takes and gives. `freeze` takes numbers, arrays or files; None removes a metadata entry.

    Without `output` the result comes back in `.model`. Errors are as for `optimize`.
    """
    entries = (metadata or {}).items()
    with scratch_folder() as scratch:
        words = flags(
            rename=rename,
            keep_outputs=keep_outputs,
            add_output=add_outputs,
            input_type=input_types,
            freeze={
                name: _frozen(value, scratch / f"{i}.npy") for i, (name, value) in enumerate((freeze or {}).items())
            },
            rename_dim=rename_dims,
            metadata={key: value for key, value in entries if value is not None},
            remove_metadata=[key for key, value in entries if value is None],
        )
        return _operate("edit", model, output, words + size_flags(shapes, dims), job)


def extract(
    model: Model,
    output: PathLike | None = None,
    *,
    inputs: Names = (),
    outputs: Names = (),
    shapes: Shapes | None = None,
    dims: Mapping[str, int] | None = None,
    **job: Unpack[Job],
) -> Surgery:
    """Cuts out what lies between some tensors. `shapes` and `dims` size the synthetic inputs of the check."""
    return _operate("extract", model, output, flags(inputs=inputs, outputs=outputs) + size_flags(shapes, dims), job)


def split(
    model: Model,
    output: PathLike,
    *,
    at: str | Sequence[Names],
    shapes: Shapes | None = None,
    dims: Mapping[str, int] | None = None,
    **job: Unpack[Job],
) -> Surgery:
    """Writes parts and parts.json into a folder. Each entry of `at` is one cut, through a tensor or a list of them."""
    cuts = [cut if isinstance(cut, str) else ",".join(cut) for cut in ([at] if isinstance(at, str) else at)]
    return _operate("split", model, output, flags(at=cuts) + size_flags(shapes, dims), job)


def make_tests(
    model: Model,
    output: PathLike,
    *,
    function: str | None = None,
    module: str | None = None,
    scope: str | None = None,
    name: str | None = None,
    max_outputs: int | None = None,
    shapes: Shapes | None = None,
    dims: Mapping[str, int] | None = None,
    **job: Unpack[Job],
) -> Surgery:
    """Writes each instance of a function, a module class or a scope as a unit model with its data."""
    words = flags(function=function, module=module, scope=scope, name=name, max_outputs=max_outputs)
    return _operate("make-tests", model, output, words + size_flags(shapes, dims), job)
