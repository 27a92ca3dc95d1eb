"""Runs the exports of a build, which so imports PyTorch once. Requests and replies are lines of JSON.

Each export has a fork of its own, so that its result does not depend on the others, and its memory is given back.
"""

from __future__ import annotations

import json
import os
import signal
import sys
from typing import Any, NoReturn, TextIO

from onnxsmith._callback import answer


def send(replies: TextIO, reply: dict[str, Any], status: int) -> None:
    print(json.dumps(reply | {"status": status}), file=replies, flush=True)


def export_in_fork(request: dict[str, Any], replies: TextIO) -> int:
    """Returns its exit status, as a shell gives it."""
    if (child := os.fork()) == 0:
        try:
            send(replies, *answer("export", request))
            os._exit(0)
        finally:
            os._exit(1)

    def end_both(*_: object) -> NoReturn:
        os.kill(child, signal.SIGTERM)
        os._exit(128 + signal.SIGTERM)

    signal.signal(signal.SIGTERM, end_both)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return status if status >= 0 else 128 - status


def main() -> int:
    # Exports run on the CPU, and a fork cannot use a CUDA that its parent has asked about.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with os.fdopen(os.dup(0)) as requests, os.fdopen(os.dup(1), "w") as replies:
        # Libraries print and ask as they please.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        for request in map(json.loads, requests):
            reply, status = answer("load_exporter", {key: request[key] for key in ("source", "lora", "only")})
            sys.stdout.flush()
            if status:
                send(replies, reply, status)
            elif status := export_in_fork(request, replies):
                return status
    return 0
