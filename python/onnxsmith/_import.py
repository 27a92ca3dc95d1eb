from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from onnxsmith import _hub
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
    """Turns a Hugging Face folder, or hf://owner/name, into one that onnxruntime-genai loads.

    `weights` are int4, unless a text model is given a float `precision`. `measure` and errors are as for `optimize`.
    """

    def local(folder: PathLike) -> PathLike:
        is_remote = isinstance(folder, str) and folder.startswith(_hub.PREFIX)
        return _hub.download_checkpoint(str(folder), options.get("cache_dir")) if is_remote else folder

    if lora := options.get("lora"):
        options["lora"] = local(lora)
    report, _ = run_job("import", options, ImportOptions, local(checkpoint), output, measure, min_score)
    return Package(Path(output), report["verified"], report.get("not_verified_because"), report["warnings"], report)
