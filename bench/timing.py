"""Runs a command in a fresh process and reports its wall time and peak memory."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# A child inherits its parent's peak memory, so a parent that has loaded nothing does the measuring.
MEASURER = """
import os, sys, time
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    failure: str | None


def measure(command: Sequence[str | Path], limit_seconds: int = 900) -> Run:
    os.sync()  # or the run pays for writing out the previous one's files
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        words = [sys.executable, "-S", "-c", MEASURER, "timeout", str(limit_seconds), *map(str, command)]
        seconds, megabytes, status = subprocess.check_output(words, stderr=log, text=True).split()
        log.seek(0)
        last_line = log.read().strip().rpartition("\n")[2][:100]
    return Run(float(seconds), float(megabytes), None if status == "0" else f"exit {status} {last_line}".strip())
