from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from onnxsmith._flags import run_job
from onnxsmith._options import ImportOptions
from onnxsmith._results import Package
from onnxsmith._types import Measure, PathLike

if TYPE_CHECKING:
    from typing_extensions import Unpack


def import_checkpoint(
    checkpoint: PathLike,
    output: PathLike,
    *,
    measure: Measure | None = None,
    min_score: float | None = None,
    **options: Unpack[ImportOptions],
) -> Package:
    """Turns a Hugging Face folder, a GGUF file or a name on the hub into a folder that onnxruntime-genai loads.

    `weights` are int4, unless a text model is given a float `precision`. `measure` and errors are as for `optimize`.
    """
    report, _ = run_job("import", options, ImportOptions, checkpoint, output, measure, min_score)
    return Package(Path(output), report["verified"], report.get("not_verified_because"), report["warnings"], report)
