from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onnxsmith import _executable
from onnxsmith._errors import VerificationError
from onnxsmith._flags import Names, PathLike, flags


def _report(command: str, words: list[str], subject: PathLike) -> dict[str, Any]:
    report = _executable.run(command, words, [subject])
    if "error" in report:
        raise VerificationError(report["error"], report)
    return report


def export(
    source: PathLike,
    output: PathLike,
    *,
    only: Names = (),
    lora: PathLike | None = None,
    lora_scale: float | None = None,
    clip_skip: int | None = None,
    task: str | None = None,
    trust_remote_code: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Exports a folder, or a name on the Hugging Face hub, from PyTorch. Returns what `--json` prints."""
    words = flags(
        output=output,
        only=only,
        lora=lora,
        lora_scale=lora_scale,
        clip_skip=clip_skip,
        task=task,
        trust_remote_code=trust_remote_code,
        overwrite=overwrite,
    )
    return _report("export", words, source)


def build(
    recipe: PathLike,
    output: PathLike | None = None,
    *,
    variables: Mapping[str, object] | None = None,
    only: Names = (),
    skip: Names = (),
    variants: Names = (),
    dry_run: bool = False,
    overwrite: bool = False,
    cache: PathLike | None = None,
    scheduler: str | None = None,
    report: PathLike | None = None,
    memory_limit: int | str | None = None,
    runtime: PathLike | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Runs a recipe. Returns what `--json` prints."""
    words = flags(
        output=output,
        set=variables,
        only=only,
        skip=skip,
        variant=variants,
        dry_run=dry_run,
        overwrite=overwrite,
        cache=cache,
        scheduler=scheduler,
        report=report,
        memory_limit=memory_limit,
        runtime=runtime,
        threads=threads,
    )
    return _report("build", words, recipe)


def cmake_prefix() -> Path:
    """What to add to CMAKE_PREFIX_PATH for `find_package(onnxsmith)`."""
    return Path(__file__).with_name("_native") / "sdk"
