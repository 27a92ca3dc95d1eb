"""Writes src/target/registries from the published wheels of ONNX Runtime. It needs no GPU.

    python scripts/kernel_tables cuda dml webgpu

cuda and dml need gcc, binutils and pefile; webgpu needs a Vulkan driver, of which Mesa's software one will do.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import groupby
from pathlib import Path

import cuda_stubs
import directml
from kernel import Kernel

HERE = Path(__file__).parent
TABLES = HERE.parents[1] / "src" / "target" / "registries"
NEWEST = 32


def install(requirements: list[str], folder: Path, *flags: str) -> None:
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-compile",
        "--disable-pip-version-check",
    ]
    subprocess.run([*pip, "--target", str(folder), *flags, *requirements], check=True)


def ask(script: str, folder: Path, libraries: str) -> list[Kernel]:
    """Each release needs a process of its own."""
    answer = folder / "kernels.json"
    variables = {**os.environ, "PYTHONPATH": str(folder), "LD_LIBRARY_PATH": libraries}
    subprocess.run([sys.executable, HERE / script, answer], env=variables, check=True)
    return [Kernel(*each) for each in json.loads(answer.read_text())]


def cuda(minor: int, folder: Path) -> list[Kernel]:
    install([f"onnxruntime-gpu==1.{minor}.*", *(["numpy<2"] if minor < 19 else [])], folder)
    cuda_stubs.build(folder / "onnxruntime" / "capi", folder / "stubs")
    return ask("list_registry.py", folder, str(folder / "stubs"))


def dml(minor: int, folder: Path) -> list[Kernel]:
    install([f"onnxruntime-directml==1.{minor}.*"], folder, "--platform=win_amd64", "--only-binary=:all:")
    return directml.kernels_in(folder / "onnxruntime" / "capi" / "onnxruntime_pybind11_state.pyd", minor)


def webgpu(minor: int, folder: Path) -> list[Kernel]:
    # After 1.27 it is a plugin.
    plugin = [f"onnxruntime==1.{minor}.*", "onnxruntime-ep-webgpu"]
    install(plugin if minor > 27 else [f"onnxruntime-webgpu==1.{minor}.*"], folder)
    return ask("probe_webgpu.py", folder, os.environ.get("LD_LIBRARY_PATH", ""))


PROVIDERS = {
    "cuda": (cuda, list(range(16, NEWEST + 1))),
    "dml": (dml, list(range(15, 25))),
    "webgpu": (webgpu, [25, 27, NEWEST]),
}


def rows_of(kernels: list[Kernel]) -> set[tuple[str, int, int, str]]:
    """One for each operator and range of versions, with all the types that its kernels take."""
    merged: dict[tuple[str, int, int], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for kernel in kernels:
        kind = f"{kernel.domain}::{kernel.op}" if kernel.domain else kernel.op
        types = merged[kind, kernel.first, kernel.last]
        for name, allowed in kernel.types.items():
            types[name].update(allowed)
    spelled = {
        key: " ".join(f"{name}={','.join(sorted(allowed))}" for name, allowed in sorted(types.items()) if allowed)
        for key, types in merged.items()
        if "::" not in key[0] or key[0].startswith("com.microsoft::")
    }
    return {(*key, types) for key, types in spelled.items()}


def table(by_release: dict[int, list[Kernel]]) -> str:
    releases = sorted(by_release)
    rows = {minor: rows_of(kernels) for minor, kernels in by_release.items()}
    lines = []
    for row in sorted(set().union(*rows.values())):
        for is_in, run in groupby(range(len(releases)), key=lambda i: row in rows[releases[i]]):
            places = list(run)
            # A release that was not read counts as the one before it, or as the first.
            since = releases[places[0]] if places[0] > 0 else 0
            until = releases[places[-1] + 1] - 1 if places[-1] + 1 < len(releases) else 1000
            if is_in:
                lines.append(f"{row[0]} {row[1]} {row[2]} {since} {until} {row[3]}".strip())
    read = ", ".join(f"1.{minor}" for minor in releases)
    return "\n".join([f"// Written by scripts/kernel_tables from releases {read}.", 'R"(', *lines, ')"', ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("providers", nargs="+", choices=PROVIDERS)
    for name in parser.parse_args().providers:
        read, releases = PROVIDERS[name]
        by_release = {}
        for minor in releases:
            with tempfile.TemporaryDirectory() as folder:
                by_release[minor] = read(minor, Path(folder))
            print(f"{name} 1.{minor}: {len(by_release[minor])} kernels", flush=True)
        (TABLES / f"{name}.inc").write_text(table(by_release))


if __name__ == "__main__":
    main()
