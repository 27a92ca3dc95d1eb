"""Libraries that do nothing, in the place of NVIDIA's, so that the providers load and list their kernels."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

# The providers give up without a device, and TensorRT's calls methods of its registry of plugins.
ANSWERS = """
long cudaGetDeviceCount(int* count) { *count = 1; return 0; }
long cudnnGetVersion() { return 90100; }
static long nothing() { return 0; }
static void* methods[64] = {[0 ... 63] = nothing};
static void* registry = methods;
void* getPluginRegistry() { return &registry; }
"""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def build(capi: Path, folder: Path) -> None:
    libraries = {"libcudnn.so", "libcudnn.so.9", "libcuda.so", "libcuda.so.1"}
    symbols: set[str] = set()
    for provider in [*capi.glob("libonnxruntime_providers_[ct]*.so"), *capi.glob("onnxruntime_pybind11_state*.so")]:
        libraries.update(re.findall(r"NEEDED.*\[(lib(?:cu|nv).*)\]", output_of("readelf", "-d", provider)))
        undefined = output_of("nm", "-Du", provider)
        symbols.update(re.findall(r" ((?:_*cu|nv|nccl|create|getInfer|getPlugin|getBuilder|initLib)\w+)", undefined))
        # The providers look these up at run time.
        symbols.update(each.decode() for each in re.findall(rb"(cu(?:dnn)?[A-Z]\w+)(?=\0)", provider.read_bytes()))
    folder.mkdir()
    source = folder / "stubs.c"
    source.write_text(
        ANSWERS + "".join(f"long {each}() {{ return 0; }}\n" for each in symbols if f"{each}(" not in ANSWERS)
    )
    subprocess.run(["gcc", "-w", "-c", "-fPIC", source, "-o", folder / "stubs.o"], check=True)
    for library in libraries:
        (folder / "versions").write_text(f"{library} {{ global: *; }};")
        linking = [f"-Wl,-soname,{library}", f"-Wl,--version-script,{folder / 'versions'}"]
        subprocess.run(["gcc", "-shared", folder / "stubs.o", *linking, "-o", folder / library], check=True)
