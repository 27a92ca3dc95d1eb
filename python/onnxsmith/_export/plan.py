"""What a source exports to, and what each component depends on. This must stay quick, and never load PyTorch."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NamedTuple

from onnxsmith import _hub
from onnxsmith._errors import InputError
from onnxsmith._export.lora_files import ADAPTER, lora_targets, peft_folders

PACKAGES = (
    "torch",
    "transformers",
    "diffusers",
    "optimum",
    "optimum-onnx",
    "peft",
    "timm",
    "sentencepiece",
    "onnx",
    "onnxruntime",
    "tokenizers",
    "numpy",
    "pillow",
)
WEIGHTS = (".safetensors", ".bin", ".ckpt", ".pt", ".h5", ".msgpack", ".onnx", ".onnx_data", ".data", ".ot", ".pb")
PIPELINES = ("StableDiffusion", "LatentConsistency")
AUTOENCODERS = ("AutoencoderKL", "AutoencoderTiny")
VAE = ("vae_encoder", "vae_decoder")
LORA = ["lora", "lora_scale"]
# What tokenizers and processors save.
CLIENT_FILES = re.compile(
    r"(tokenizer|vocab|merges|special_tokens_map|added_tokens|chat_template|normalizer)[\w.-]*\.(json|txt|jinja)"
    r"|\w*processor_config\.json|sentence_[\w-]+_config\.json|.*\.(model|spm|tiktoken|codes)|\w+/.*\.jinja"
)


@dataclass
class Component:
    folder: str
    """Where in the output it goes."""
    files: list[str]
    """Those of the source that it reads."""
    settings: list[str] = field(default_factory=list)
    classes: str = ""
    """What a pipeline's index says of the folders that it reads, and the settings of its adapter."""


class SentenceModule(NamedTuple):
    """An entry of sentence-transformers' modules.json."""

    kind: str
    """The name of its class, with the package unless it is that library's own."""
    path: str


@dataclass
class Plan:
    folder: Path
    kind: Literal["diffusers", "florence2", "timm", "transformers"]
    components: dict[str, Component]
    modules: list[SentenceModule] = field(default_factory=list)

    @property
    def model_folder(self) -> Path:
        return self.folder / self.modules[0].path if self.modules else self.folder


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


def client_files(folder: Path) -> list[str]:
    return [name for name in files_in(folder, ".", "additional_chat_templates") if CLIENT_FILES.fullmatch(name)]


def sentence_modules(folder: Path) -> list[SentenceModule]:
    file = folder / "modules.json"
    if not file.exists():
        return []
    try:
        listed = [(each["type"], Path(each["path"])) for each in json.loads(file.read_text(encoding="utf-8-sig"))]
        kinds = [re.sub(r"^sentence_transformers\..*\.", "", kind) for kind, _ in listed]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file}: it must list modules, each with a type and a path ({error})") from error
    for _, path in listed:
        if path.is_absolute() or len(path.parts) > 1 or path.name.startswith("."):
            raise InputError(f"{file}: it names {path}, which is not a folder beside it")
    modules = [SentenceModule(kind, path.name) for kind, (_, path) in zip(kinds, listed, strict=True)]
    for kind, place in modules:
        if kind in ("Pooling", "Dense", "LayerNorm") and not (folder / place / "config.json").exists():
            raise InputError(f"{file}: it names a {kind}, but there is no {Path(place, 'config.json')}")
    return modules


def sentence_files(folder: Path, modules: list[SentenceModule]) -> list[str]:
    """Those of the modules after the transformer, and of the whole."""
    whole = [name for name in ("modules.json", "config_sentence_transformers.json") if (folder / name).exists()]
    return whole + files_in(folder, *(each.path for each in modules[1:] if each.path)) if modules else []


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
    components |= {each: Component(each, files_in(folder, "vae")) for each in VAE}
    for component in components.values():
        component.classes = json.dumps(
            [index.get(part) for part in sorted({Path(name).parts[0] for name in component.files})]
        )
    # --lora may name the weights alone, and then no other input of the step has these.
    for each, adapter in peft_folders(lora).items() if lora else ():
        components[each].classes += hashlib.sha256(json.dumps(read_json(adapter / ADAPTER)).encode()).hexdigest()
    rest = without_weights(files_in(folder, "scheduler", "feature_extractor", *tokenizers))
    return components | {"config": Component(".", ["model_index.json", *rest])}


def make_plan(source: str, lora: str) -> Plan:
    folder = local_folder(source)
    if (folder / "model_index.json").exists():
        return Plan(folder, "diffusers", diffusers_components(folder, lora))
    plan = Plan(folder, "transformers", {}, sentence_modules(folder))
    if not (plan.model_folder / "config.json").exists():
        raise InputError(f"{plan.model_folder}: holds neither model_index.json nor config.json")
    if lora:
        raise InputError(f"{lora}: export merges a LoRA into diffusers pipelines only; import does so for decoders")
    own = plan.model_folder.relative_to(folder)
    files = files_in(folder, str(own), str(own / "additional_chat_templates"))
    config = read_json(plan.model_folder / "config.json")
    if "_class_name" in config and "model_type" not in config:
        if config["_class_name"] not in AUTOENCODERS:
            raise InputError(
                f"{folder / 'config.json'}: of diffusers' models, only {' and '.join(AUTOENCODERS)} are exported "
                f"alone; for a {config['_class_name']}, name the folder of its pipeline"
            )
        return Plan(folder, "diffusers", {each: Component(each, files) for each in VAE})
    if "architecture" in config and config.get("model_type") in (None, "timm_wrapper"):
        return Plan(folder, "timm", {"model": Component(".", files, ["task"])})
    if config.get("model_type") != "florence2":
        files = sorted({*files, *sentence_files(folder, plan.modules)})
        plan.components["model"] = Component(".", files, ["task", "trust_remote_code"])
        return plan
    parts = ["vision_encoder", "embed_tokens", "encoder", "decoder", "decoder_with_past"]
    parts += ["cross_attention_cache", "decoder_with_fixed_cache"]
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
