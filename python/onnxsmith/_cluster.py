"""Runs a build's steps on Dask workers. Each is a command that fills the shared cache, so repeating one is harmless."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

from onnxsmith import _executable
from onnxsmith._errors import InputError, VerificationError

SECONDS_TO_CONNECT = 20
SECONDS_FOR_A_WORKER = 120


def portable_task() -> Callable[..., dict[str, Any]]:
    """The scheduler unpickles each task and need not have onnxsmith, so nothing in one may refer to this package.

    A nested function is pickled as its code, and this one reads no global.
    """

    def task(words: list[str], folder: str, after: dict[str, Any] | None) -> dict[str, Any]:
        import distributed

        if after and after["status"]:
            return after
        try:
            from onnxsmith._worker import run_on_worker
        except ImportError:
            report, status = {"error": "it lacks this release of onnxsmith, which each worker needs"}, 1
        else:
            report, status = run_on_worker(words, folder)
        return report | {"status": status, "worker": distributed.get_worker().address}

    return task


def reports_of(client: Any, folder: str, tasks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Up to the first that has failed."""
    import distributed

    try:
        client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
    except TimeoutError as error:
        raise InputError(f"no worker has joined in {SECONDS_FOR_A_WORKER} s") from error
    futures: list[Any] = []
    for task in tasks:
        after = None if task["after"] is None else futures[task["after"]]
        futures.append(client.submit(portable_task(), task["words"], folder, after, key=f"onnxsmith-{uuid.uuid4()}"))
    reports = []
    for future in distributed.as_completed(futures, loop=client.loop):
        reports.append(future.result())
        if reports[-1]["status"]:
            break
    return reports


def distribute(scheduler: str, folder: str, tasks: list[dict[str, Any]]) -> dict[str, Any]:
    import distributed

    try:
        with distributed.Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False) as client:
            reports = reports_of(client, folder, tasks)
    except Exception as error:  # Dask's have no common base
        raise InputError(f"--scheduler {scheduler}: {' '.join(str(error).split()) or type(error).__name__}") from error
    for report in reports:
        if report["status"]:
            kind = VerificationError if report["status"] == _executable.FAILED_CHECK else InputError
            raise kind(f"on the worker {report['worker']}: {report['error']}")
    return {"steps": [step for report in reports for step in report["steps"]]}
