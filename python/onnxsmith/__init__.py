"""Makes ONNX models ready to ship, and checks the result. These functions drive the onnxsmith executable."""

from onnxsmith._api import compare, inspect, optimize, quantize
from onnxsmith._errors import InputError, OnnxsmithError, VerificationError
from onnxsmith._results import Comparison, Inspection, Optimization, Terminal

__all__ = [
    "Comparison",
    "InputError",
    "Inspection",
    "OnnxsmithError",
    "Optimization",
    "Terminal",
    "VerificationError",
    "compare",
    "inspect",
    "optimize",
    "quantize",
]
