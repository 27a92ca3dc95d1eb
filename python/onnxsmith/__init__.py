"""Makes ONNX models ready to ship, and checks the result. These functions drive the onnxsmith executable."""

from onnxsmith._api import compare, inspect, optimize, quantize
from onnxsmith._errors import InputError, OnnxsmithError, VerificationError
from onnxsmith._results import Comparison, Inspection, Optimization, Surgery, Terminal
from onnxsmith._surgery import edit, extract, make_tests, split

__all__ = [
    "Comparison",
    "InputError",
    "Inspection",
    "OnnxsmithError",
    "Optimization",
    "Surgery",
    "Terminal",
    "VerificationError",
    "compare",
    "edit",
    "extract",
    "inspect",
    "make_tests",
    "optimize",
    "quantize",
    "split",
]
