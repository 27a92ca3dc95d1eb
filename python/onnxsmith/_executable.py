"""Finds and runs the native program. It has a process of its own, so its protobuf never meets the caller's."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onnxsmith._errors import InputError, OnnxsmithError

BAD_INPUT = 2
FAILED_CHECK = 3


def executable() -> Path:
    path = Path(os.environ.get("ONNXSMITH_EXECUTABLE") or Path(__file__).with_name("_native") / "onnxsmith")
    if not path.is_file():
        raise OnnxsmithError(f"{path} is missing; install the package with pip, or set ONNXSMITH_EXECUTABLE")
    return path


def run(command: str, options: Sequence[str], files: Sequence[Path]) -> dict[str, Any]:
    """Returns the report of a command that ran to its end, whether or not its check passed."""
    words = [str(executable()), command, "--json", *options, "--", *map(str, files)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            output, errors = process.communicate()
        except BaseException:
            process.terminate()  # unlike a kill, this lets it remove its unfinished files
            raise
    try:
        report: dict[str, Any] = json.loads(output)
    except ValueError:
        detail = errors.decode(errors="replace").strip()
        raise OnnxsmithError(f"onnxsmith ended with status {process.returncode}: {detail}") from None
    if process.returncode not in (0, FAILED_CHECK):
        raise (InputError if process.returncode == BAD_INPUT else OnnxsmithError)(report["error"])
    return report
