from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from onnxsmith import _hub
from onnxsmith._flags import Job, PathLike, Quantization, flags, job_flags, run_job, scratch_folder
from onnxsmith._results import Package

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Building(Job, Quantization, total=False):
    """The other flags of `onnxsmith import`."""

    filename: str
    num_hidden_layers: int
    exclude_embeds: bool
    exclude_lm_head: bool
    include_hidden_states: bool
    enable_cuda_graph: bool
    config_only: bool
    judge_by_parts: bool
    explain: bool
    report: PathLike | None


def import_checkpoint(
    checkpoint: PathLike,
    output: PathLike,
    *,
    target: str = "cpu",
    precision: Literal["fp32", "fp16"] | None = None,
    weights: Literal["int4", "int8", "float"] | None = None,
    lora: PathLike | None = None,
    cache_dir: PathLike | None = None,
    calibrate: bool = True,
    **options: Unpack[Building],
) -> Package:
    """Turns a Hugging Face folder, or hf://owner/name, into one that onnxruntime-genai loads.

    `weights` are int4, unless a text model is given a `precision`. Errors are as for `optimize`.
    """

    def local(folder: PathLike) -> PathLike:
        is_remote = isinstance(folder, str) and folder.startswith(_hub.PREFIX)
        return _hub.download_checkpoint(str(folder), cache_dir) if is_remote else folder

    words = flags(
        target=target,
        precision=precision,
        weights=weights,
        lora=lora and local(lora),
        no_calibrate=not calibrate,
    )
    with scratch_folder() as scratch:
        words += job_flags(options, Building.__annotations__, scratch)
        report, _ = run_job("import", local(checkpoint), output, words, scratch)
    return Package(Path(output), report["verified"], report.get("not_verified_because"), report["warnings"], report)
