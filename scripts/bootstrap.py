#!/usr/bin/env python3
"""Installs the build dependencies from conda-forge into a cache folder and prints that folder.

Uses micromamba, mamba or conda when one is on PATH, and py-rattler from PyPI otherwise.
Set ONNXSMITH_DEPS_CACHE to choose where environments are kept.
"""

from __future__ import annotations

import argparse
import asyncio
import fcntl
import hashlib
import importlib.util
import json
import os
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHANNEL = "conda-forge"
RATTLER = "py-rattler>=0.26"
LICENCES = "share/package-licences"


def read_specs(file: Path) -> list[str]:
    """The `- spec` lines of an environment file; no YAML library exists yet at this point."""
    lines = (line.split("#")[0].strip() for line in file.read_text().splitlines())
    return [line[2:].strip() for line in lines if line.startswith("- ")]


def cache_folder() -> Path:
    if chosen := os.environ.get("ONNXSMITH_DEPS_CACHE"):
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnxsmith-build"


def install_with_rattler(specs: list[str], prefix: Path) -> None:
    if importlib.util.find_spec("rattler") is None:
        tools = prefix.parent / f"rattler-{sys.implementation.cache_tag}"
        if not (tools / "rattler").exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(tools), RATTLER]
            subprocess.run(pip, check=True, stdout=sys.stderr)
        sys.path.insert(0, str(tools))
    if bundle := ssl.get_default_verify_paths().cafile:
        os.environ.setdefault("SSL_CERT_FILE", bundle)
    rattler = importlib.import_module("rattler")

    async def install() -> None:
        records = await rattler.solve([CHANNEL], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    asyncio.run(install())


def install(specs: list[str], prefix: Path) -> None:
    for name in ("micromamba", "mamba", "conda"):
        if tool := shutil.which(name):
            command = [tool, "create", "--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
            subprocess.run([*command, "--channel", CHANNEL, *specs], check=True, stdout=sys.stderr)
            return
    install_with_rattler(specs, prefix)


def keep_licences(prefix: Path) -> None:
    """A wheel needs them, and they lie in the installer's cache, which may be emptied before one is built."""
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        texts = Path(package.get("extracted_package_dir") or package["link"]["source"], "info/licenses")
        if texts.is_dir():
            shutil.copytree(texts, prefix / LICENCES / package["name"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true", help="also install the test and lint tools")
    files = ["environment.yml", "environment-dev.yml"] if parser.parse_args().dev else ["environment.yml"]
    specs = [spec for name in files for spec in read_specs(ROOT / name)]
    prefix = cache_folder() / hashlib.sha256("\n".join(specs).encode()).hexdigest()[:12]
    done = prefix / ".complete"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            print(f"Fetching the build dependencies into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            install(specs, prefix)
            keep_licences(prefix)
            done.touch()
    print(prefix)


if __name__ == "__main__":
    main()
