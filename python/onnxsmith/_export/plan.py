"""What a source exports to, and what each component depends on. This must stay quick, and never load PyTorch."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from onnxsmith import _hub
from onnxsmith._errors import InputError

PACKAGES = (
    "torch",
    "transformers",
    "diffusers",
    "optimum",
    "optimum-onnx",
    "peft",
    "onnx",
    "onnxruntime",
    "tokenizers",
    "numpy",
    "pillow",
)
WEIGHTS = (".safetensors", ".bin", ".ckpt", ".pt", ".h5", ".msgpack", ".onnx", ".onnx_data", ".data", ".ot", ".pb")
PIPELINES = ("StableDiffusion", "LatentConsistency")
LORA = ["lora", "lora_scale"]


@dataclass
class Component:
    folder: str
    """Where in the output it goes."""
    files: list[str]
    """Those of the source that it reads."""
    settings: list[str] = field(default_factory=list)
    classes: str = ""
    """What a pipeline's index says of the folders that it reads."""


@dataclass
class Plan:
    folder: Path
    kind: Literal["diffusers", "florence2", "transformers"]
    components: dict[str, Component]


def read_json(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    if not isinstance(found, dict):
        raise InputError(f"{path}: holds no JSON object")
    return found


def local_folder(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source).absolute()
    if Path(source).exists():
        raise InputError(f"{source}: is a file; name the folder that save_pretrained wrote")
    if not re.fullmatch(r"(hf://)?\w[\w.-]*(/[\w.-]+)?(@[^/]+)?", source):
        raise InputError(f"{source}: there is no such folder")
    return _hub.download_pretrained(source.removeprefix(_hub.PREFIX))


def files_in(folder: Path, *parts: str) -> list[str]:
    """The files directly in these subfolders."""
    paths = (path for part in parts if (folder / part).is_dir() for path in (folder / part).iterdir())
    return sorted(str(path.relative_to(folder)) for path in paths if path.is_file() and not path.name.startswith("."))


def without_weights(names: list[str]) -> list[str]:
    return [name for name in names if not name.endswith((*WEIGHTS, ".index.json", ".md"))]


def lora_file(lora: str) -> Path:
    files = sorted(Path(lora).glob("*.safetensors")) if Path(lora).is_dir() else [Path(lora)]
    if len(files) != 1 or files[0].suffix != ".safetensors" or not files[0].is_file():
        raise InputError(f"{lora}: a LoRA is a .safetensors file, or a folder with just one")
    return files[0]


def lora_targets(lora: str) -> set[str]:
    """The components that a LoRA changes, by the names of its tensors in the formats of diffusers and kohya."""
    path = lora_file(lora)
    with path.open("rb") as file:
        try:
            names = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), 100_000_000)))
        except ValueError as error:
            raise InputError(f"{path}: not a safetensors file") from error
    owners = {"text_encoder_2": ("text_encoder_2.", "lora_te2_"), "text_encoder": ("text_encoder.", "lora_te")}
    return {
        next((owner for owner, starts in owners.items() if name.startswith(starts)), "unet")
        for name in names
        if name != "__metadata__"
    }


def diffusers_components(folder: Path, lora: str) -> dict[str, Component]:
    index = read_json(folder / "model_index.json")
    name = str(index.get("_class_name"))
    if not name.startswith(PIPELINES) or not (folder / "unet").is_dir() or "Upscale" in name or "ControlNet" in name:
        raise InputError(f"{folder / 'model_index.json'}: {name} is not a Stable Diffusion 1, 2 or XL pipeline")
    encoders = [each for each in ("text_encoder", "text_encoder_2") if (index.get(each) or [None])[0]]
    tokenizers = [each.replace("text_encoder", "tokenizer") for each in encoders]
    adapted = lora_targets(lora) if lora else set()
    if missing := sorted(adapted - {"unet", *encoders}):
        raise InputError(f"{lora}: it changes {missing[0]}, which this pipeline does not have")
    components = {
        each: Component(each, files_in(folder, each, tokenizer), ["clip_skip", *(LORA if each in adapted else [])])
        for each, tokenizer in zip(encoders, tokenizers, strict=True)
    }
    # The UNet's samples are what the text encoders and the scheduler give it.
    fed_by = files_in(folder, "unet", "scheduler", *encoders, *tokenizers)
    components["unet"] = Component("unet", fed_by, LORA if "unet" in adapted else [])
    components |= {each: Component(each, files_in(folder, "vae")) for each in ("vae_encoder", "vae_decoder")}
    for component in components.values():
        component.classes = json.dumps(
            [index.get(part) for part in sorted({Path(name).parts[0] for name in component.files})]
        )
    rest = without_weights(files_in(folder, "scheduler", "feature_extractor", *tokenizers))
    return components | {"config": Component(".", ["model_index.json", *rest])}


def make_plan(source: str, lora: str) -> Plan:
    folder = local_folder(source)
    if (folder / "model_index.json").exists():
        return Plan(folder, "diffusers", diffusers_components(folder, lora))
    if not (folder / "config.json").exists():
        raise InputError(f"{folder}: holds neither model_index.json nor config.json")
    if lora:
        raise InputError(f"{lora}: export merges a LoRA into diffusers pipelines only; import does so for decoders")
    files = files_in(folder, ".")
    if read_json(folder / "config.json").get("model_type") != "florence2":
        return Plan(folder, "transformers", {"model": Component(".", files, ["task", "trust_remote_code"])})
    parts = ("vision_encoder", "embed_tokens", "encoder", "decoder")
    components = {each: Component(each, files, ["trust_remote_code"]) for each in parts}
    return Plan(folder, "florence2", components | {"config": Component(".", without_weights(files))})


def describe(source: str, lora: str) -> dict[str, Any]:
    plan = make_plan(source, lora)
    own_code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    versions = {"onnxsmith": hashlib.sha256(own_code).hexdigest()[:32]}
    for package in PACKAGES:
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    components = {name: asdict(each) for name, each in plan.components.items()}
    return {"folder": str(plan.folder), "components": components, "versions": versions}


def download(source: str) -> dict[str, Any]:
    return {"folder": str(local_folder(source))}
