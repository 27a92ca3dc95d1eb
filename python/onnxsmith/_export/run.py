"""Exports the chosen components, each with the exporter for its kind of model."""

from __future__ import annotations

import difflib
import importlib
import json
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from onnxsmith._errors import InputError, VerificationError
from onnxsmith._export.plan import Plan, make_plan, read_json
from onnxsmith._export.request import TOLERANCE, Request


def copy_config(request: Request) -> None:
    request.copy_to_output(request.plan.folder, request.plan.components["config"].files)
    if request.plan.kind != "diffusers":
        return
    index = read_json(request.plan.folder / "model_index.json")
    for name in ("safety_checker", "image_encoder"):
        if (index.get(name) or [None])[0]:
            request.warnings.append(f"the pipeline's {name} is not exported")
            index[name] = [None, None]
    index.pop("_name_or_path", None)
    (request.output / "model_index.json").write_text(json.dumps(index, indent=2))


def exporter_of(plan: Plan) -> Callable[[Request, str], list[Any]]:
    """Imported late, since each kind needs other packages, and copying the configuration needs none."""
    if plan.kind == "diffusers":
        from onnxsmith._export.diffusion import export_part
    elif plan.kind == "florence2":
        from onnxsmith._export.florence import export_part
    elif plan.kind == "timm":
        from onnxsmith._export.timm_models import export_part
    else:
        from onnxsmith._export.generic import export_part
    return export_part


def load_exporter(source: str, lora: str, only: list[str]) -> dict[str, Any]:
    """Imports what `export` will need."""
    if only != ["config"]:
        exporter_of(make_plan(source, lora))
        # transformers leaves most of its imports until a model is named.
        importlib.import_module("transformers.modeling_utils")
    return {}


def export_component(request: Request, name: str) -> list[dict[str, Any]]:
    import torch

    export_part = exporter_of(request.plan)
    torch.manual_seed(0)
    try:
        with torch.no_grad():
            checks = export_part(request, name)
    except (ImportError, VerificationError):
        raise
    except Exception as error:  # the libraries meet a bad file with errors of any class
        folder = request.plan.folder
        cause = " ".join(str(error).replace(str(request.scratch / folder.name), str(folder)).split())
        is_ours = isinstance(error, InputError)
        if not is_ours and not isinstance(error, (OSError, ValueError, RuntimeError)):
            cause = f"{type(error).__name__}: {cause}"
        raise InputError(cause if is_ours else f"{folder}: {name} cannot be exported: {cause}") from error
    return [
        {"component": name, "file": str(path.relative_to(request.output)), "relative_error": error, "samples": count}
        for path, error, count in checks
    ]


def export(source: str, output: str, only: list[str], **settings: Any) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    plan = make_plan(source, settings["lora"])
    known = list(plan.components)
    chosen = [name for name in only if name] or known
    for name in chosen:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, 1)
            advice = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(known)}"
            raise InputError(f"--only: {source} has no component '{name}'; {advice}")
    for setting in ("clip_skip", "task"):
        if settings[setting] and all(setting not in each.settings for each in plan.components.values()):
            raise InputError(f"--{setting.replace('_', '-')} does not apply to {source}")
    Path(output).mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        request = Request(plan, Path(output), Path(scratch), **settings)
        models = [model for name in chosen if name != "config" for model in export_component(request, name)]
    if "config" in chosen:
        copy_config(request)
    return {"models": models, "tolerance": TOLERANCE, "warnings": request.warnings}
