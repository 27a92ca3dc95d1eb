"""Runs a model on a provider as its users would, and onnxsmith as the package does."""

import functools
import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from conftest import ROOT

PLUGINS = {"webgpu": "onnxruntime_ep_webgpu", "qnn": "onnxruntime_qnn"}
onnxruntime.set_default_logger_severity(3)
LAUNCH = "from onnxsmith.__main__ import main; sys.exit(main())"


def smith(*words, status=0):
    command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT / 'python')!r}); " + LAUNCH]
    done = subprocess.run([*command, *map(str, words), "--json"], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


@functools.cache
def devices(provider):
    plugin = importlib.import_module(PLUGINS[provider])
    onnxruntime.register_execution_provider_library(plugin.get_ep_name(), plugin.get_library_path())
    return [each for each in onnxruntime.get_ep_devices() if each.ep_name == plugin.get_ep_name()][:1]


def run_on(provider, path, **feeds):
    """The outputs, and the operators that gave floats on the CPU."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.enable_profiling = 4, True
    settings = {"backend_type": "htp", "offload_graph_io_quantization": "0"} if provider == "qnn" else {}
    options.add_provider_for_devices(devices(provider), settings)
    session = onnxruntime.InferenceSession(path, options, enable_fallback=0)
    halves = {each.name for each in session.get_inputs() if "float16" in each.type}
    outputs = session.run(None, {name: x.astype("e") if name in halves else x for name, x in feeds.items()})
    events = json.loads(Path(session.end_profiling()).read_text())
    nodes = [each["args"] for each in events if each["name"].endswith("_kernel_time")]
    on_cpu = [each for each in nodes if each["provider"].startswith("CPU")]
    return outputs, [
        each["op_name"] for each in on_cpu if provider == "qnn" or "float" in str(each["output_type_shape"])
    ]


def error_of(got, want):
    return np.linalg.norm(got.astype(float) - want) / np.linalg.norm(want.astype(float))


def save_sets(sets, folder="data"):
    Path(folder).mkdir()
    for number, feeds in enumerate(sets):
        np.savez(Path(folder, f"{number}.npz"), **feeds)
    return folder


def texts(length, kept=None, seed=0):
    """For examples/tiny-bert.onnx: two texts, of which the second has `kept` tokens."""
    mask = np.ones((2, length), np.int64)
    mask[1, kept or length :] = 0
    return {"input_ids": np.random.default_rng(seed).integers(0, 100, (2, length)), "attention_mask": mask}
