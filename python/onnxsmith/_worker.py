"""What a Dask worker does with a task of `_cluster`."""

from __future__ import annotations

import subprocess
from typing import Any

from onnxsmith import _executable
from onnxsmith._errors import OnnxsmithError


def run_on_worker(words: list[str], folder: str) -> tuple[dict[str, Any], int]:
    """The report, and the exit status."""
    try:
        command = [str(_executable.executable()), *words]
        done = subprocess.run(command, cwd=folder, env=_executable.environment(), capture_output=True, check=False)
        return _executable.report_in(done.stdout, done.stderr, done.returncode), done.returncode
    except OSError as error:
        return {"error": f"{error}; it must see the working folder at the same path"}, _executable.BAD_INPUT
    except OnnxsmithError as error:
        return {"error": str(error)}, _executable.BAD_INPUT
