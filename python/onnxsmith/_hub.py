"""Downloads hf://owner/name/path inputs into the Hugging Face cache."""

from __future__ import annotations

import contextlib
import glob
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from onnxsmith import _executable
from onnxsmith._errors import InputError
from onnxsmith._export.weight_files import best_weights

PREFIX = "hf://"
# The number rises whenever more kinds of files are fetched.
COMPLETE = ".onnxsmith-complete-2"
SMALL_FILES = (".json", ".txt", ".jinja", ".py", ".model", ".spm", ".tiktoken", ".codes")
REPOSITORY = re.compile(r"hf://(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/?")
ADDRESS = re.compile(r"hf://(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/(?P<path>.+)")
SETTINGS = [
    "*config.json",
    "tokenizer.json",
    "special_tokens_map.json",
    "vocab.*",
    "merges.txt",
    "chat_template.*",
    "modules.json",
]
VARIANT = re.compile(r"[_.-](b?fp?16|q?u?int[48]\w*|q\d\w*|bnb4|quantized|O[1-4])\.onnx$")


@contextlib.contextmanager
def downloading(failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # which HTTP library's errors these are depends on the version
        cause = " ".join(str(error).split())
        # An HTTP library may quote a header that it refuses.
        if token := os.environ.get("HF_TOKEN", "").strip():
            cause = cause.replace(token, "***")
        raise InputError(f"{failure}: {cause}") from error


def revision_in(address: re.Match[str]) -> str | None:
    return unquote(address["revision"]) if address["revision"] else None


def not_downloaded(name: str) -> str:
    """A name without the prefix may be a mistyped path."""
    cause = "cannot download it" if name.startswith(PREFIX) else "there is no such folder, and it cannot be downloaded"
    return f"{name}: {cause}"


def download_checkpoint(name: str, cache_dir: str = "") -> dict[str, str]:
    """Fetches one GGUF file; or the weights, the configuration and the tokenizer, and no code or pickle."""
    address = PREFIX + name.removeprefix(PREFIX)
    parts = (ADDRESS if name.endswith(".gguf") else REPOSITORY).fullmatch(address)
    if parts is None:
        raise InputError(f"{name}: write hf://owner/name, hf://owner/name/file.gguf, or name@revision in either")
    import huggingface_hub

    repository, revision, cache = parts["repo"], revision_in(parts), cache_dir or None
    with downloading(not_downloaded(name)):
        if name.endswith(".gguf"):
            path = huggingface_hub.hf_hub_download(repository, parts["path"], revision=revision, cache_dir=cache)
        else:
            path = huggingface_hub.snapshot_download(
                repository,
                revision=revision,
                cache_dir=cache,
                allow_patterns=["*.json", "*.safetensors", "*.jinja", "tokenizer.model", "merges.txt"],
                ignore_patterns=["*/*.json", "*/*.safetensors", "consolidated*"],
            )
    return {"path": os.fspath(path)}


def pretrained_among(files: list[str]) -> list[str]:
    """The settings, the tokenizers, the code, and one variant of each model's weights. No pickle."""
    files = [file for file in files if not file.startswith(("onnx/", "openvino/", "safety_checker/", "vae_1_0/"))]
    chosen = [file for file in files if file.endswith((*SMALL_FILES, "adapter_model.safetensors"))]
    folders: dict[str, list[str]] = {}
    for folder, name in (posixpath.split(file) for file in files if file.endswith(".safetensors")):
        folders.setdefault(folder, []).append(name)
    return chosen + [posixpath.join(folder, name) for folder in folders for name in best_weights(folders[folder])[0]]


def download_pretrained(name: str) -> Path:
    """A pipeline or a model, as owner/name[@revision]. Only its first use asks the hub."""
    import huggingface_hub

    repository, _, revision = name.partition("@")

    def snapshot_with(file: str) -> Path | None:
        with contextlib.suppress(OSError, ValueError):
            found = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision or None)
            return Path(found).parent if isinstance(found, str) else None
        return None

    # Other programs leave snapshots with some of the files, so a complete one is marked.
    if folder := snapshot_with(COMPLETE):
        return folder
    failure = f"{name}: there is no such folder, and it cannot be downloaded"
    try:
        with downloading(failure):
            listing = huggingface_hub.model_info(repository, revision=revision or None)
    except InputError:
        # Offline, as in the libraries, what they have fetched must do.
        if folder := snapshot_with("model_index.json") or snapshot_with("config.json"):
            return folder
        raise
    files = [each.rfilename for each in listing.siblings or []]
    chosen = pretrained_among(files)
    if not any(file.endswith(".safetensors") for file in chosen):
        has_pickle = any(file.endswith((".bin", ".pth", ".pt", ".ckpt")) for file in files)
        advice = "; a pickle is not downloaded, so fetch it with 'hf download' if you trust it, and name its folder"
        raise InputError(f"{name}: it has no safetensors that save_pretrained wrote{advice if has_pickle else ''}")
    with downloading(failure):
        patterns = list(map(glob.escape, chosen))
        folder = Path(huggingface_hub.snapshot_download(repository, revision=revision or None, allow_patterns=patterns))
    # Without a network, that returns whatever an earlier download has left.
    if all((folder / file).exists() for file in chosen):
        with contextlib.suppress(OSError):
            (folder / COMPLETE).touch()
    return folder


def download_settings(repository: str, revision: str | None) -> Path:
    import huggingface_hub

    return Path(huggingface_hub.snapshot_download(repository, revision=revision, allow_patterns=SETTINGS))


def download_processor(name: str) -> dict[str, str]:
    parts = REPOSITORY.fullmatch(PREFIX + name.removeprefix(PREFIX))
    if parts is None or name.startswith((".", "/", "~")):
        raise InputError(f"--processor {name}: there is no such folder, and a model on the hub is named owner/name")
    with downloading(f"--processor {name}: there is no such folder, and it cannot be downloaded"):
        return {"folder": str(download_settings(parts["repo"], revision_in(parts)))}


def models_among(files: list[str]) -> list[str]:
    """As clients choose them: without their quantized copies, and a merged decoder without its halves."""
    models = [file for file in files if file.endswith(".onnx")]
    plain = [file for file in models if not VARIANT.search(file)] or models
    halves = {
        file.removesuffix("_model_merged.onnx") + ending
        for file in plain
        if file.endswith("_model_merged.onnx")
        for ending in ("_model.onnx", "_with_past_model.onnx")
    }
    return [file for file in plain if file not in halves]


def download_folder(address: str, repository: str, revision: str | None) -> Path:
    """A folder of its own, since a snapshot in the shared cache has whatever else was fetched."""
    import huggingface_hub

    with downloading(not_downloaded(address)):
        listing = huggingface_hub.model_info(repository, revision=revision)
        files = [each.rfilename for each in listing.siblings or []]
    if not (models := models_among(files)):
        raise InputError(f"{address}: it has no .onnx file; 'onnxsmith export' or 'onnxsmith import' makes one")
    folder = Path(huggingface_hub.constants.HF_ASSETS_CACHE, "onnxsmith", repository, str(listing.sha))
    settings = [file for file in files if file.endswith((".json", ".txt", ".model", ".jinja"))]
    data = [file for file in files if file.startswith(tuple(models)) and file not in models]
    data += [file for file in files if file.endswith("/weights.pb") and f"{file[:-10]}model.onnx" in models]
    with downloading(f"{address}: cannot download it"):
        for file in [*settings, *models, *data]:
            huggingface_hub.hf_hub_download(repository, file, revision=revision, local_dir=folder)
    return folder


def download_models(name: str) -> dict[str, str]:
    parts = REPOSITORY.fullmatch(PREFIX + name.removeprefix(PREFIX))
    if parts is None:
        raise InputError(f"{name}: there is no such folder")
    return {"path": str(download_folder(name, parts["repo"], revision_in(parts)))}


def download(address: str) -> Path:
    """Fetches a model with its external data, its tokenizer and its processor; or all models of a repository."""
    if whole := REPOSITORY.fullmatch(address):
        return download_folder(address, whole["repo"], revision_in(whole))
    parts = ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(f"{address}: write hf://owner/name, hf://owner/name/path/to/model.onnx, or name@revision")

    def fetch(path: str, revision: str | None) -> Path:
        import huggingface_hub  # slow to import, and most runs do not need it

        with downloading(f"{address}: cannot download {path}"):
            return Path(huggingface_hub.hf_hub_download(parts["repo"], path, revision=revision))

    revision = revision_in(parts)
    model = fetch(parts["path"], revision)
    with contextlib.suppress(InputError), downloading("a model can do without them"):
        download_settings(parts["repo"], revision)
    for location in _executable.run("data-files", [], [model])["locations"]:
        fetch(posixpath.normpath(posixpath.join(posixpath.dirname(parts["path"]), location)), revision)
    return model
