"""What the executable asks of Python. The arguments are a verb and a request, and the answer is one JSON object."""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from typing import Any

from onnxsmith._errors import InputError, VerificationError
from onnxsmith._executable import BAD_INPUT, FAILED_CHECK

# Imported on demand, so that planning never loads PyTorch.
VERBS = {
    "prepare": ("onnxsmith._inputs.prepare", "prepare"),
    "listed_files": ("onnxsmith._inputs.prepare", "listed_files"),
    "prompts": ("onnxsmith._inputs.language", "prompts"),
    "words": ("onnxsmith._inputs.language", "words"),
    "processor": ("onnxsmith._hub", "download_processor"),
    "checkpoint": ("onnxsmith._hub", "download_checkpoint"),
    "models": ("onnxsmith._hub", "download_models"),
    "plan": ("onnxsmith._export.plan", "describe"),
    "download": ("onnxsmith._export.plan", "download"),
    "export": ("onnxsmith._export.run", "export"),
    "load_exporter": ("onnxsmith._export.run", "load_exporter"),
    "rknn": ("onnxsmith._rknn.driver", "compile_model"),
    "rknn_version": ("onnxsmith._rknn.driver", "version"),
    "distribute": ("onnxsmith._cluster", "distribute"),
}
EXTRAS = {"_inputs": "", "_hub": "", "_cluster": "[dask]"}


def what_is_missing(error: ImportError, extra: str) -> str:
    # transformers wraps the failure of a model's own imports in an error that names no package.
    if error.name is None and isinstance(error.__cause__, ModuleNotFoundError) and error.__cause__.name:
        return f"this model needs the package {error.__cause__.name}, which is not installed"
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"this needs the package {error.name}; run pip install 'onnxsmith{extra}'"
    return " ".join(str(error).split())


def answer(verb: str, request: dict[str, Any]) -> tuple[dict[str, Any], int]:
    module, function = VERBS[verb]
    try:
        return getattr(importlib.import_module(module), function)(**request), 0
    except InputError as error:
        return {"error": str(error)}, BAD_INPUT
    except VerificationError as error:
        return {"error": str(error)}, FAILED_CHECK
    except ImportError as error:
        return {
            "error": what_is_missing(error, next((e for part, e in EXTRAS.items() if part in module), "[export]"))
        }, BAD_INPUT
    except Exception:
        return {"error": traceback.format_exc(limit=-3)}, 1


def main() -> int:
    # Libraries print as they please.
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)
        reply, status = answer(sys.argv[1], json.loads(sys.argv[2]))
        json.dump(reply, output)
    return status
