"""Finds and runs the native program. It has a process of its own, so its protobuf never meets the caller's."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from onnxsmith._errors import InputError, OnnxsmithError
from onnxsmith._types import Measure

BAD_INPUT = 2
FAILED_CHECK = 3
TOKEN = re.compile(r"(?P<key>(--extra.options=)?hf_token=)(?P<token>\S+)")


def executable() -> Path:
    path = Path(os.environ.get("ONNXSMITH_EXECUTABLE") or Path(__file__).with_name("_native") / "onnxsmith")
    if not path.is_file():
        raise OnnxsmithError(f"{path} is missing; install the package with pip, or set ONNXSMITH_EXECUTABLE")
    return path


def environment() -> dict[str, str]:
    """Tells the executable which Python, and which copy of this package, to call back, and where runtimes may be."""
    # No library is loaded from the working folder, which may be a model's.
    packages = [each for each in sys.path if each and Path(each).resolve() != Path.cwd()]
    variables = {"ONNXSMITH_PYTHON": sys.executable, "ONNXSMITH_PACKAGES": os.pathsep.join(packages), **os.environ}
    if (home := Path(__file__).parents[1]).name not in ("site-packages", "dist-packages"):
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(home), os.environ.get("PYTHONPATH")]))
    return variables


def without_token(words: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The command line and its environment, which gets the builder's hf_token: all users can read a command line."""
    arguments, variables = [], environment()
    for word in words:
        given = TOKEN.fullmatch(word)
        if given and given["token"].lower() not in ("true", "false", "1", "0"):
            variables.update(HF_TOKEN=given["token"], HF_HUB_DISABLE_IMPLICIT_TOKEN="0")
            arguments.append(given["key"] + "true")
        else:
            arguments.append(word)
    return arguments, variables


def report_in(output: bytes, errors: bytes, status: int) -> dict[str, Any]:
    """The report of a command that ran to its end, whether or not its check passed."""
    try:
        report: dict[str, Any] = json.loads(output)
    except ValueError:
        detail = errors.decode(errors="replace").strip()
        raise OnnxsmithError(f"onnxsmith ended with status {status}: {detail}") from None
    if status not in (0, FAILED_CHECK):
        raise (InputError if status == BAD_INPUT else OnnxsmithError)(report["error"])
    return report


def serve(measure: Measure, asks: int, answers: int) -> None:
    """Gives the score of each model that the executable names, until it ends."""
    with os.fdopen(asks, closefd=False) as paths:
        for line in paths:
            os.write(answers, f"{float(measure(Path(json.loads(line))))}\n".encode())


def run(
    command: str, options: Sequence[str], files: Sequence[str | os.PathLike[str]], measure: Measure | None = None
) -> dict[str, Any]:
    with ExitStack() as stack:
        printed, complaints = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        (asks, asking), (answered, answers) = os.pipe(), os.pipe()
        stack.callback(os.close, asks)
        stack.callback(os.close, answers)
        pipes = (asking, answered) if measure else ()
        words = [str(executable()), command, "--json", *(f"--internal-measure=/dev/fd/{each}" for each in pipes)]
        words, variables = without_token([*words, *options, "--", *map(str, files)])
        try:
            process = subprocess.Popen(words, stdout=printed, stderr=complaints, env=variables, pass_fds=pipes)
        finally:
            os.close(asking)
            os.close(answered)
        with process:
            try:
                if measure:
                    serve(measure, asks, answers)
                process.wait()
            except BaseException:
                process.terminate()  # unlike a kill, this lets it remove its unfinished files
                raise
        printed.seek(0)
        complaints.seek(0)
        output, errors = printed.read(), complaints.read()
    return report_in(output, errors, process.returncode)
