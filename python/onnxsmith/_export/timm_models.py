"""The picture models of timm, with the names that transformers gives their inputs and outputs."""

from __future__ import annotations

import contextlib
import shutil
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import timm
import torch
import transformers

from onnxsmith._errors import InputError, VerificationError
from onnxsmith._export import adapters
from onnxsmith._export.checking import Check
from onnxsmith._export.examples import picture
from onnxsmith._export.loading import load_weights, readable, refuse_missing
from onnxsmith._export.lora_files import ADAPTER
from onnxsmith._export.plan import client_files, read_json
from onnxsmith._export.request import Request
from onnxsmith._export.tracing import Tensors, export_traced

TASKS = ("image-classification", "feature-extraction")


def load(request: Request, stored: dict[str, Any]) -> Any:
    folder = request.plan.folder
    if not timm.is_model(stored["architecture"]):
        raise InputError(f"{folder / 'config.json'}: timm {timm.__version__} has no model {stored['architecture']}")
    if "model_type" not in stored:
        model = timm.create_model(f"local-dir:{folder}", pretrained=True)
    else:
        has_head = stored.get("architectures") != ["TimmWrapperModel"]
        kind = transformers.TimmWrapperForImageClassification if has_head else transformers.TimmWrapperModel
        model, missing = load_weights(kind, readable(request, folder), dtype=torch.float32)
        refuse_missing(model, folder, missing)
    if (folder / ADAPTER).exists():
        adapters.merge(model, folder)
    return getattr(model, "timm_model", model).float().eval()


def pixels(settings: dict[str, Any], batch: int, height: int, width: int) -> Tensors:
    channels = torch.arange(settings["input_size"][0])
    mean, deviation = (torch.tensor(settings[key])[channels % len(settings[key])] for key in ("mean", "std"))
    values = ((torch.tensor(picture(height, width))[..., channels % 3] / 255 - mean) / deviation).permute(2, 0, 1)
    return {"pixel_values": torch.stack([values, values.flip(2)][:batch])}


def export_sizes(model: Any, compute: Any, samples: list[Tensors], path: Path) -> Check:
    """The sizes that differ between the samples are dynamic."""
    first, second = ({**sample, **compute(**sample)} for sample in samples)
    axes = {}
    for name, each in first.items():
        words = ["", "height", "width"] if name == "pixel_values" else [f"{name}_axis_{i}" for i in range(1, each.ndim)]
        sizes = zip(["batch_size", *words], each.shape, second[name].shape, strict=True)
        axes[name] = ",".join(word if size != other else "" for word, size, other in sizes)
    return export_traced(model, compute, samples, axes, path)


def export_any_size(model: Any, compute: Any, samples: list[Tensors], path: Path) -> Check | None:
    """Leaves no file if the model refuses the second size, or its trace depends on the first."""
    with (
        contextlib.suppress(AssertionError, RuntimeError, VerificationError),
        warnings.catch_warnings(record=True) as branches,
    ):
        # A branch on a size may be right for both samples, and wrong for a third.
        warnings.simplefilter("ignore")
        warnings.filterwarnings("always", category=torch.jit.TracerWarning, module=r"timm\.")
        check = export_sizes(model, compute, samples, path)
        if not branches:
            return check
    shutil.rmtree(path.with_suffix(".samples"), ignore_errors=True)
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink()
    return None


def traceable_resizing() -> contextlib.AbstractContextManager[Any]:
    """A ViT resizes its position embedding with antialiasing, which PyTorch cannot export.

    At fixed sizes that is a matrix for each axis. They are found in a run before the trace, which would record how.
    """
    interpolate = torch.nn.functional.interpolate
    matrices: dict[str, list[Any]] = {}

    def resized(values: Any, size: Any = None, *others: Any, **options: Any) -> Any:
        if options.get("antialias") and isinstance(size, (list, tuple)):
            sides = [(int(old), int(new)) for old, new in zip(values.shape[2:], size, strict=True)]
            key = repr((sides, others, options))
            if torch.jit.is_tracing():
                return matrices[key][0] @ values @ matrices[key][1].T
            matrices[key] = [
                interpolate(torch.eye(old)[None, None], (new, old), *others, **options)[0, 0] for old, new in sides
            ]
        return interpolate(values, size, *others, **options)

    return mock.patch.object(torch.nn.functional, "interpolate", resized)


def export_part(request: Request, name: str) -> list[Check]:
    folder, path = request.plan.folder, request.output / "model.onnx"
    stored = read_json(folder / "config.json")
    if request.task not in ("", *TASKS):
        raise InputError(f"--task {request.task}: for a timm model, choose from {', '.join(TASKS)}")
    model = load(request, stored)
    if request.task == "image-classification" and not model.num_classes:
        raise InputError(f"--task {request.task}: {folder} has no classifier")

    def compute(pixel_values: Any) -> Tensors:
        if model.num_classes and request.task != "feature-extraction":
            return {"logits": model(pixel_values)}
        features = model.forward_features(pixel_values)
        return {"last_hidden_state": features, "pooler_output": model.forward_head(features, pre_logits=True)}

    settings = model.pretrained_cfg | (stored.get("pretrained_cfg") or {} if "model_type" in stored else {})
    _, height, width = settings["input_size"]
    usual = pixels(settings, 2, height, width)
    request.copy_to_output(folder, ["config.json", *client_files(folder)])
    if not settings.get("fixed_input_size"):
        if check := export_any_size(model, compute, [usual, pixels(settings, 1, height + 33, width + 67)], path):
            return [check]
        request.warn([f"the model takes only {height}x{width} pixels, since its code depends on the size"])
    with traceable_resizing():
        return [export_sizes(model, compute, [usual, pixels(settings, 1, height, width)], path)]
