"""Runs the worker in the toolkit's Python, passes its log on, and outlives its crashes."""

from __future__ import annotations

import json
import os
import re
import select
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onnxsmith._errors import InputError, printable

COLOURS = re.compile(r"\x1b\[[0-9;]*m")
LAYER = re.compile(r"D RKNN: \[.*?\] (\d+) +(\w+) +\w+ +(CPU|NPU|GPU) ")
INSTALL = "python3.11 -m venv ~/rknn && ~/rknn/bin/pip install rknn-toolkit2"


class Log:
    """What the compiler says of its work."""

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.said: set[str] = set()
        self.last = ""
        self.tables: list[Counter[tuple[str, str]]] = []
        self.overflowed_registers = 0

    def add(self, line: str) -> None:
        if layer := LAYER.match(line):
            if layer[1] == "0" or not self.tables:
                self.tables.append(Counter())
            if layer[2] not in ("InputOperator", "OutputOperator"):
                self.tables[-1][layer[3], layer[2]] += 1
        self.overflowed_registers += "REGTASK: The bit width" in line
        # It repeats some lines for each tensor.
        pattern = re.sub(r"(?<=Tensor )\S+|(?<=name: )\S+|\d+", "", line)
        is_detail = line.startswith(("D ", "[", "#", "---", "layer_name", " " * 40)) or not line.strip()
        if self.verbose or not (is_detail or pattern in self.said):
            print(f"rknn: {printable(line.expandtabs())}", file=sys.stderr, flush=True)
        self.said.add("" if is_detail else pattern)
        if not is_detail and re.match(r"E (?!rknn-toolkit2 version)|[\w.]*(Error|Exception)\b|\w+ failed$", line):
            self.last = self.last if line.endswith(" failed") and self.last else line.removeprefix("E ")

    def summary(self) -> dict[str, Any]:
        """There is one table for each set of shapes, and the worst counts."""
        on_cpu = [{kind: count for (device, kind), count in table.items() if device != "NPU"} for table in self.tables]
        worst = max(range(len(on_cpu)), key=lambda i: sum(on_cpu[i].values()), default=None)
        warnings = ["the compiler's log has no table of layers"] if worst is None else []
        if self.overflowed_registers:
            warnings.append("the compiler reports values too wide for the NPU's registers; check the result on a board")
        cpu = {} if worst is None else on_cpu[worst]
        total = 0 if worst is None else self.tables[worst].total()
        return {"cpu_operators": cpu, "npu_operators": total - sum(cpu.values()), "warnings": warnings}


def interpreter(python: str) -> str:
    chosen = python or os.environ.get("ONNXSMITH_RKNN_PYTHON", "")
    if not chosen:
        raise InputError(f"--compile needs a Python with rknn-toolkit2: run `{INSTALL}`, and pass --rknn-python ~/rknn")
    path = Path(chosen).expanduser()
    # Not resolved, since a virtual environment is found through the link.
    return (
        str((path / "bin/python" if path.is_dir() else path).absolute()) if "/" in chosen or path.is_dir() else chosen
    )


def start(python: str, words: list[str], folder: Path | None = None) -> subprocess.Popen[bytes]:
    """Isolated, so that nothing of our own environment meets its pinned packages."""
    try:
        return subprocess.Popen(
            [interpreter(python), "-I", "-u", *words],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        raise InputError(f"--rknn-python {interpreter(python)}: {error.strerror}") from error


def lines_of(process: subprocess.Popen[bytes], timeout: float) -> Iterator[str]:
    assert process.stdout
    pending = b""
    while select.select([process.stdout], [], [], timeout)[0]:
        chunk = os.read(process.stdout.fileno(), 1 << 16)
        *lines, pending = re.split(rb"[\r\n]", pending + (chunk or b"\n"))
        yield from (COLOURS.sub("", line.decode(errors="replace")).rstrip() for line in lines if line)
        if not chunk:
            process.wait(timeout)
            return
    raise subprocess.TimeoutExpired("", timeout)


def version(python: str) -> dict[str, Any]:
    with start(python, ["-c", "import importlib.metadata as m; print(m.version('rknn-toolkit2'))"]) as process:
        output = process.communicate()[0].decode(errors="replace").split()
    if process.returncode != 0 or not output:
        raise InputError(f"{interpreter(python)} has no rknn-toolkit2; one way to get it is `{INSTALL}`")
    return {"version": output[-1]}


def compile_model(python: str, timeout: float, verbose: bool, request: dict[str, Any]) -> dict[str, Any]:
    # The compiler leaves files where it runs.
    folder = Path(request["output"]).with_name(".scratch-rknn")
    folder.mkdir()
    (folder / "request.json").write_text(json.dumps(request))
    log = Log(verbose)
    with start(python, [str(Path(__file__).with_name("worker.py"))], folder) as process:
        try:
            for line in lines_of(process, timeout):
                log.add(line)
        except subprocess.TimeoutExpired:
            raise InputError(
                f"the compiler was silent for {timeout:g} s, and was ended; --compile-timeout allows more"
            ) from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    answer = folder / "answer.json"
    if not answer.exists():
        status = process.returncode
        fate = f"crashed with {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
        raise InputError(f"the compiler {fate}: {log.last or 'it gave no reason'}")
    result, summary = json.loads(answer.read_text()), log.summary()
    return {**version(python), **result, **summary, "warnings": summary["warnings"] + result["warnings"]}
