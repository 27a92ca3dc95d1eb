"""Runs a build's steps on Dask workers. Each is a command that fills the shared cache, so repeating one is harmless."""

from __future__ import annotations

import subprocess
import uuid
from typing import Any

from onnxsmith import _executable
from onnxsmith._errors import InputError, VerificationError

SECONDS_TO_CONNECT = 20
SECONDS_FOR_A_WORKER = 120


def run_task(words: list[str], folder: str, _after: object) -> dict[str, Any]:
    done = subprocess.run(
        [_executable.executable(), *words], cwd=folder, env=_executable.environment(), capture_output=True, check=False
    )
    report = _executable.report_in(done.stdout, done.stderr, done.returncode)
    if done.returncode == _executable.FAILED_CHECK:
        raise VerificationError(report["error"])
    return report


def distribute(scheduler: str, folder: str, tasks: list[dict[str, Any]]) -> dict[str, Any]:
    import distributed

    try:
        client = distributed.Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
        except TimeoutError as error:
            raise InputError(f"--scheduler {scheduler}: no worker has joined in {SECONDS_FOR_A_WORKER} s") from error
        futures: list[Any] = []
        for task in tasks:
            after = None if task["after"] is None else futures[task["after"]]
            futures.append(client.submit(run_task, task["words"], folder, after, key=f"onnxsmith-{uuid.uuid4()}"))
        try:
            reports = client.gather(futures)
        except (distributed.KilledWorker, FileNotFoundError) as error:
            raise InputError(f"--scheduler {scheduler}: {error}") from error
    return {"steps": [step for report in reports for step in report["steps"]]}
