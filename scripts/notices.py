#!/usr/bin/env python3
"""Prints the licences of the packages whose code is in a wheel: notices.py PREFIX LIBRARY..."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from bootstrap import LICENCES

# Their headers are compiled into the executable, so no library shows them.
COMPILED_IN = {"cli11", "eigen", "indicators", "nlohmann_json", "tomlplusplus", "xxhash", "libhwy", "libonnx"}


def notice(prefix: Path, package: dict[str, str]) -> str:
    texts = sorted(file for file in (prefix / LICENCES / package["name"]).rglob("*") if file.is_file())
    texts += [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
    if not texts:
        sys.exit(f"{prefix} has no licence for {package['name']}; remove that folder, and it is fetched anew")
    head = f"{package['name']} {package['version']} ({package['license']}), as conda-forge builds it"
    return "\n\n".join([f"{head}\n{'=' * len(head)}", *(text.read_text(errors="replace").strip() for text in texts)])


def main() -> None:
    prefix = Path(sys.argv[1])
    libraries = {f"lib/{name}" for name in sys.argv[2:]}
    print("onnxsmith includes the following. Each package's recipe at conda-forge names its source.")
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] in COMPILED_IN or libraries.intersection(package["files"]):
            libraries.difference_update(package["files"])
            print(f"\n\n{notice(prefix, package)}")
    if libraries:
        sys.exit(f"no package in {prefix} holds {', '.join(sorted(libraries))}")


if __name__ == "__main__":
    main()
