"""Writes the kernels of the WebGPU provider to a JSON file. It lists none, so each operator is offered to it."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import onnx
import onnxruntime as ort
from kernel import Kernel, element_types
from onnx import helper
from onnxruntime.capi._pybind_state import get_all_operator_schema

PROVIDER = "WebGpuExecutionProvider"
TYPES = ["float", "float16", "int32", "int64", "bool", "uint8", "int8", "uint32", "int4", "uint4"]
OLDEST_OPSET = 7
# No provider here has it, so loading ends before a kernel sees the made-up attributes.
BLOCKER = "ComplexMul"
# Attributes that decide the type of the result.
TYPED = {"Cast": "to", "ConstantOfShape": "value"}
REQUIRED = {"INT": 1, "INTS": [1, 1], "FLOAT": 1.0, "FLOATS": [1.0], "STRING": "ij->ij"}


def number_of(name: str) -> Any:
    return getattr(onnx.TensorProto, name.upper())


def model_of(schema: Any, chosen: dict[str, str]) -> onnx.ModelProto:
    formals = [each for each in schema.inputs if each.option.name != "Optional"] or schema.inputs[:1]
    names = [each.name if each.name in {one.name for one in formals} else "" for each in schema.inputs]
    attributes = {
        name: REQUIRED[each.type.name]
        for name, each in schema.attributes.items()
        if each.required and each.type.name in REQUIRED
    }
    if name := TYPED.get(schema.name):
        result = number_of(chosen[schema.outputs[0].typeStr])
        attributes[name] = result if name == "to" else helper.make_tensor("", result, [1], [0])
    outputs = [
        f"y{i}" for i, each in enumerate(schema.outputs) if i == 0 or schema.domain or each.option.name != "Optional"
    ]
    while names and not names[-1]:
        names.pop()
    node = helper.make_node(schema.name, names, outputs, domain=schema.domain, **attributes)  # type: ignore[arg-type]
    inputs = [helper.make_tensor_value_info(each.name, number_of(chosen[each.typeStr]), None) for each in formals]
    graph = helper.make_graph([node], "probe", inputs, [onnx.ValueInfoProto(name=each) for each in outputs])
    opsets = {"": 17 if schema.domain else max(schema.since_version, OLDEST_OPSET), "com.microsoft": 1}
    imports = [helper.make_opsetid(*each) for each in opsets.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def load(model: onnx.ModelProto, devices: list[Any]) -> Any:
    options = ort.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 1, 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    if devices:
        options.add_provider_for_devices(devices, {})
    return ort.InferenceSession(model.SerializeToString(), options, None if devices else [PROVIDER], enable_fallback=0)


def is_taken(schema: Any, chosen: dict[str, str], devices: list[Any]) -> bool:
    """The provider logs each node that it has no kernel for."""
    model = model_of(schema, chosen)
    model.graph.node.append(helper.make_node(BLOCKER, ["z", "z"], ["product"], domain="com.microsoft"))
    model.graph.input.append(helper.make_tensor_value_info("z", onnx.TensorProto.FLOAT, [2]))
    model.graph.output.append(onnx.ValueInfoProto(name="product"))
    with tempfile.TemporaryFile("w+") as log:
        os.dup2(log.fileno(), 2)
        with contextlib.suppress(Exception):
            load(model, devices)
        log.seek(0)
        lacking = re.findall(r"kernel not found.* Op type: (\w+)", log.read())
    return BLOCKER in lacking and schema.name not in lacking


def kernel_for(schema: Any, devices: list[Any]) -> Kernel | None:
    formals = [each for each in schema.inputs if each.option.name != "Optional"] or schema.inputs[:1]
    formals += schema.outputs[:1] if schema.name in TYPED else []
    choices = {each.typeStr: [name for name in TYPES if name in element_types(each.types)] for each in formals}
    trials = (dict(zip(choices, each, strict=True)) for each in itertools.product(*choices.values()))
    base = next((each for each in itertools.islice(trials, 16) if is_taken(schema, each, devices)), None)
    if not base:
        return None
    types = {
        parameter: [name for name in names if is_taken(schema, {**base, parameter: name}, devices)]
        for parameter, names in choices.items()
        if not parameter.startswith("tensor(")
    }
    return Kernel(schema.name, schema.domain, schema.since_version, schema.since_version, types)


def main() -> None:
    ort.set_default_logger_severity(1)
    devices = []
    if PROVIDER not in ort.get_available_providers():
        plugin = importlib.import_module("onnxruntime_ep_webgpu")
        ort.register_execution_provider_library(PROVIDER, plugin.get_library_path())
        devices = [each for each in ort.get_ep_devices() if each.ep_name == PROVIDER][:1]
    schemas = [each for each in get_all_operator_schema() if each.domain in ("", "com.microsoft") and each.inputs]
    replaced = {(each.name, each.since_version) for each in schemas if each.since_version <= OLDEST_OPSET}
    schemas = [each for each in schemas if not any(n == each.name and v > each.since_version for n, v in replaced)]
    relu = next(each for each in schemas if each.name == "Relu" and each.since_version == 14)
    # While one session lives, the device is not made anew for each.
    held = load(model_of(relu, {"T": "float"}), devices)
    assert PROVIDER in held.get_providers()
    kernels = [kernel_for(schema, devices) for schema in schemas]
    Path(sys.argv[1]).write_text(json.dumps([each for each in kernels if each]))


if __name__ == "__main__":
    main()
