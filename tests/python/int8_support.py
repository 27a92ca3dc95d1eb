from collections import Counter

import numpy as np
import onnx
import onnxruntime
import onnxsmith
from conftest import execute


def normal(*shape, seed=0, scale=1.0):
    return (np.random.default_rng([seed, *shape]).standard_normal(shape) * scale).astype(np.float32)


def weights(*shape, seed=0):
    """Of a size that keeps activations near 1."""
    return normal(*shape, seed=seed, scale=(shape[0] if len(shape) == 2 else np.prod(shape[1:])) ** -0.5)


def sets(*shape, count=16):
    return [{"x": normal(*shape, seed=100 + i)} for i in range(count)]


def int8(model, **options):
    result = onnxsmith.optimize(model, precision="int8", require_verified=True, **options)
    onnx.checker.check_model(result.model, full_check=True)
    return result


def forms(result):
    return result.report["quantization"]["forms"]


def kinds(model):
    return Counter(node.op_type for node in model.graph.node)


def kinds_when_loaded(model):
    """What ONNX Runtime really runs."""
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = "loaded.onnx", 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return kinds(onnx.load("loaded.onnx"))


def error(model, quantized, **feeds):
    wanted, got = execute(model, **feeds), execute(quantized, **feeds)
    assert all(got[name].shape == each.shape for name, each in wanted.items())
    return max(np.linalg.norm(got[name] - each) / np.linalg.norm(each) for name, each in wanted.items())


def stored(model, dtype):
    arrays = map(onnx.numpy_helper.to_array, model.graph.initializer)
    return [each for each in arrays if each.dtype == dtype]


def largest_pair(model):
    """Of neighbours in the order of the kernel's sums, in which a convolution's channels come last."""
    sums = [0]
    for levels in stored(model, np.int8):
        if levels.ndim < 2:
            continue
        rows = levels if levels.ndim == 2 else np.moveaxis(levels, 1, -1).reshape(len(levels), -1).T
        sums.append(np.abs(rows[: len(rows) // 2 * 2 : 2].astype(int) + rows[1::2]).max(initial=0))
    return max(sums)
