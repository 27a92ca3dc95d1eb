from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxsmith._flags import run_job, scratch_folder
from onnxsmith._options import EditOptions, ExtractOptions, MakeTestsOptions, SplitOptions
from onnxsmith._results import Surgery
from onnxsmith._types import Model, PathLike

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _operate(command: str, options: Mapping[str, Any], known: type, model: Model, output: PathLike | None) -> Surgery:
    report, proto = run_job(command, options, known, model, output)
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


def edit(model: Model, output: PathLike | None = None, **options: Unpack[EditOptions]) -> Surgery:
    """Changes what a model takes and gives. `freeze` takes numbers, arrays or files; None removes a metadata entry.

    Without `output` the result comes back in `.model`. Errors are as for `optimize`.
    """
    entries = (options.get("metadata") or {}).items()
    removed = options.get("remove_metadata") or []
    options["metadata"] = {key: value for key, value in entries if value is not None}
    options["remove_metadata"] = [
        *([removed] if isinstance(removed, str) else removed),
        *(key for key, value in entries if value is None),
    ]
    with scratch_folder() as scratch:
        frozen = enumerate((options.get("freeze") or {}).items())
        options["freeze"] = {name: _frozen(value, scratch / f"{number}.npy") for number, (name, value) in frozen}
        return _operate("edit", options, EditOptions, model, output)


def extract(model: Model, output: PathLike | None = None, **options: Unpack[ExtractOptions]) -> Surgery:
    """Cuts out what lies between some tensors. `shapes` and `dims` size the synthetic inputs of the check."""
    return _operate("extract", options, ExtractOptions, model, output)


def split(model: Model, output: PathLike, **options: Unpack[SplitOptions]) -> Surgery:
    """Writes parts and parts.json into a folder. Each entry of `at` is one cut, through a tensor or a list of them."""
    return _operate("split", options, SplitOptions, model, output)


def make_tests(model: Model, output: PathLike, **options: Unpack[MakeTestsOptions]) -> Surgery:
    """Writes each instance of a function, a module class or a scope as a unit model with its data."""
    return _operate("make-tests", options, MakeTestsOptions, model, output)
