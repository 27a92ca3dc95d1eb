"""Downloads hf://owner/name/path inputs into the Hugging Face cache."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
from pathlib import Path
from urllib.parse import unquote

from onnxsmith import _executable
from onnxsmith._errors import InputError

PREFIX = "hf://"
COMPLETE = ".onnxsmith-complete"
REPOSITORY = re.compile(r"hf://(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/?")
ADDRESS = re.compile(r"hf://(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/(?P<path>.+)")


def download_checkpoint(address: str, cache_dir: str | os.PathLike[str] | None) -> Path:
    """Fetches the weights, the configuration and the tokenizer of hf://owner/name, and no code or pickle."""
    parts = REPOSITORY.fullmatch(address)
    if parts is None:
        raise InputError(f"{address}: write hf://owner/name, or hf://owner/name@revision")
    import huggingface_hub

    try:
        folder = huggingface_hub.snapshot_download(
            parts["repo"],
            revision=unquote(parts["revision"]) if parts["revision"] else None,
            cache_dir=os.fspath(cache_dir) if cache_dir else None,
            allow_patterns=["*.json", "*.safetensors", "*.jinja", "tokenizer.model", "merges.txt"],
            ignore_patterns=["*/*.json", "*/*.safetensors", "consolidated*"],
        )
    except Exception as error:  # which HTTP library's errors these are depends on the version
        raise InputError(f"{address}: cannot download it: {' '.join(str(error).split())}") from error
    return Path(folder)


def download_pretrained(name: str) -> Path:
    """A diffusers pipeline or a transformers model, as owner/name[@revision]. Only its first use asks the hub."""
    import huggingface_hub

    repository, _, revision = name.partition("@")
    patterns = ["*.json", "*.txt", "*.model", "*.jinja", "*.py", "model*.safetensors", "*/*model*.safetensors"]
    patterns.append("adapter_model.safetensors")
    others = ["onnx/*", "openvino/*", "safety_checker/*", "*.fp16*", "*.non_ema*", "vae_1_0/*"]

    def fetch(is_offline: bool) -> Path:
        return Path(
            huggingface_hub.snapshot_download(
                repository,
                revision=revision or None,
                allow_patterns=patterns,
                ignore_patterns=others,
                local_files_only=is_offline,
            )
        )

    # Other programs leave snapshots with some of the files, so a complete one is marked.
    with contextlib.suppress(OSError, ValueError):
        if (folder := fetch(True)).joinpath(COMPLETE).exists():
            return folder
    try:
        folder = fetch(False)
    except Exception as error:  # which HTTP library's errors these are depends on the version
        cause = " ".join(str(error).split())
        raise InputError(f"{name}: there is no such folder, and it cannot be downloaded: {cause}") from error
    with contextlib.suppress(OSError):
        (folder / COMPLETE).touch()
    return folder


def download(address: str) -> Path:
    """Fetches a model and the external data files that it names."""
    parts = ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(f"{address}: write hf://owner/name/path/to/model.onnx, or hf://owner/name@revision/...")

    def fetch(path: str, revision: str | None) -> Path:
        import huggingface_hub  # slow to import, and most runs do not need it

        try:
            return Path(huggingface_hub.hf_hub_download(parts["repo"], path, revision=revision))
        except Exception as error:  # which HTTP library's errors these are depends on the version
            cause = " ".join(str(error).split())
            raise InputError(f"{address}: cannot download {path}: {cause}") from error

    revision = unquote(parts["revision"]) if parts["revision"] else None
    model = fetch(parts["path"], revision)
    for location in _executable.run("data-files", [], [model])["locations"]:
        fetch(posixpath.normpath(posixpath.join(posixpath.dirname(parts["path"]), location)), revision)
    return model
