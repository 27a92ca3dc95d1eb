"""Makes ONNX models ready to ship, and checks the result. These functions drive the onnxsmith executable."""

from onnxsmith._api import compare, inspect, optimize, quantize
from onnxsmith._building import build, cmake_prefix, export
from onnxsmith._errors import InputError, OnnxsmithError, VerificationError
from onnxsmith._import import import_checkpoint
from onnxsmith._results import Comparison, Inspection, Optimization, Package, Surgery, Terminal
from onnxsmith._surgery import edit, extract, make_tests, split

__all__ = [
    "Comparison",
    "InputError",
    "Inspection",
    "OnnxsmithError",
    "Optimization",
    "Package",
    "Surgery",
    "Terminal",
    "VerificationError",
    "build",
    "cmake_prefix",
    "compare",
    "edit",
    "export",
    "extract",
    "import_checkpoint",
    "inspect",
    "make_tests",
    "optimize",
    "quantize",
    "split",
]
