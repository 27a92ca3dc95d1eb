"""Writes the kernels of the CUDA provider of the onnxruntime on the path to a JSON file."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from kernel import Kernel, element_types
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

OPEN_END = 2**31 - 1

kernels = []
for each in runtime.get_all_opkernel_def():
    first, last = each.version_range
    if each.provider == "CUDAExecutionProvider":
        types = {name: element_types(allowed) for name, allowed in each.type_constraints.items()}
        # A kernel without an end does not serve the versions that came after it was written.
        kernels.append(Kernel(each.op_name, each.domain, first, first if last == OPEN_END else last, types))
Path(sys.argv[1]).write_text(json.dumps(kernels))
os._exit(0)  # the providers would shut down devices that they never had
