"""Loads a checkpoint with all that its folder says, whichever release of transformers saved it."""

from __future__ import annotations

import copy
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import safetensors
import torch
import transformers

from onnxsmith._errors import InputError
from onnxsmith._export import adapters, settings, spelling
from onnxsmith._export.lora_files import ADAPTER
from onnxsmith._export.plan import read_json
from onnxsmith._export.request import Request
from onnxsmith._export.weight_files import weights_in


def checked_config(request: Request, folder: Path, kind: Any) -> settings.Settings:
    """config.json as the installed transformers has to be given it."""
    file = folder / "config.json"
    stored = read_json(file)
    has_own_code = "auto_map" in stored and not request.trust_remote_code
    if has_own_code and stored.get("model_type") not in transformers.CONFIG_MAPPING:
        raise InputError(f"{folder}: this model brings code of its own, which runs only with --trust-remote-code")
    config = kind.from_pretrained(folder, trust_remote_code=request.trust_remote_code)
    for section, loaded, prefix in settings.sections(stored, config):
        spelling.refuse_two_ropes(section, file, prefix)
        if spelling.HAS_VERSION_4:
            spelling.respell_config(section, loaded)
    unread = settings.unread_by_transformers(stored, type(config).from_dict(copy.deepcopy(stored)))
    request.warn(settings.judge_unread(file, unread, transformers, stored.get("transformers_version"), has_own_code))
    return stored


def readable(request: Request, folder: Path, config_class: Any = transformers.AutoConfig) -> Path:
    """The folder, or a stand-in with respelled settings and without its adapter. Nothing may be written to either."""
    stand_in = request.scratch / request.plan.folder.name / folder.relative_to(request.plan.folder)
    if stand_in.exists():
        return stand_in
    respelled = {}
    if (folder / "config.json").exists():
        respelled["config.json"] = checked_config(request, folder, config_class)
    if spelling.HAS_VERSION_4 and (folder / "tokenizer_config.json").exists():
        spelling.respell_tokenizer(
            respelled.setdefault("tokenizer_config.json", read_json(folder / "tokenizer_config.json"))
        )
    respelled = {
        name: each for name, each in respelled.items() if json.dumps(each) != json.dumps(read_json(folder / name))
    }
    if not respelled and not (folder / ADAPTER).exists():
        return folder
    stand_in.mkdir(parents=True)
    for path in folder.iterdir():
        if path.name in respelled:
            (stand_in / path.name).write_text(json.dumps(respelled[path.name], indent=2))
        elif not path.name.startswith("adapter_"):
            (stand_in / path.name).symlink_to(path)
    return stand_in


def keep_stored_head(model: Any, folder: Path) -> None:
    """Version 5 ties the head to the embedding only where the checkpoint does not hold two different matrices."""
    head = model.get_output_embeddings()
    if head is None or head.weight is not (table := model.get_input_embeddings()).weight:
        return
    owners = {
        f"{name}.weight": each for name, each in model.named_modules(remove_duplicate=False) if each in (head, table)
    }
    stored: dict[Any, Any] = {}
    for shard in (name for name in weights_in(folder)[0] if name.endswith(".safetensors")):
        with safetensors.safe_open(folder / shard, "pt") as file:
            stored |= {owners[name]: file.get_tensor(name).float() for name in owners.keys() & file.keys()}
    if len(stored) == 2 and not torch.equal(stored[head], stored[table]):
        table.weight.copy_(stored[table])
        head.weight = torch.nn.Parameter(stored[head])


def completed(model: Any, folder: Path) -> Any:
    """Adds what `readable` has held back. An adapter stays apart from the weights until `merged`."""
    model = model.float().eval()
    stored = read_json(folder / "config.json")
    if spelling.HAS_VERSION_4 and settings.release(stored.get("transformers_version")) >= (5,):
        keep_stored_head(model, folder)
    if spelling.HAS_VERSION_4 and (scales := spelling.scales_decoder_outputs(stored)) is not None:
        model.config.tie_word_embeddings = scales
    if (folder / ADAPTER).exists():
        model.merge_adapter = adapters.attach(model, folder).merge_and_unload
    return model.float().eval()


def merged(model: Any) -> Any:
    """The same model, with its adapter in its weights."""
    if merge := vars(model).pop("merge_adapter", None):
        # Or a change to one of the two would reach the other.
        if (head := model.get_output_embeddings()) is not None:
            head = getattr(head, "base_layer", head)
            head.weight = torch.nn.Parameter(head.weight.clone())
        merge(safe_merge=True)
    return model


def refuse_missing(model: Any, folder: Path, names: Collection[str]) -> None:
    if names:
        raise InputError(f"{folder}: {len(names)} weights of {type(model).__name__} are missing, such as {min(names)}")


def load_weights(kind: Any, source: Path, **options: Any) -> tuple[Any, list[str]]:
    """Returns the names of the missing ones too."""
    options["variant"] = weights_in(source)[1]
    model, loading = kind.from_pretrained(source, output_loading_info=True, **options)
    missing = sorted(loading["missing_keys"])
    # transformers 5 has dropped a level from some models, such as CLIP's text_model.
    level = missing[0].partition(".")[0] if missing else ""
    if spelling.HAS_VERSION_4 and missing and set(missing) <= {f"{level}.{key}" for key in loading["unexpected_keys"]}:
        model, loading = kind.from_pretrained(
            source, output_loading_info=True, key_mapping={"^": f"{level}."}, **options
        )
    return model, sorted(loading["missing_keys"])


def load_whole(request: Request, kind: Any, folder: Path, **options: Any) -> Any:
    """A library fills in missing weights at random, and the check would compare that model with itself."""
    is_transformers = kind.__module__.startswith("transformers")
    if is_transformers:
        source = readable(request, folder, getattr(kind, "config_class", transformers.AutoConfig))
        # Version 5 would round the weights to the type that config.json names.
        model, missing = load_weights(kind, source, **{"dtype": torch.float32, **options})
    else:
        model, missing = load_weights(kind, folder, **options)
    refuse_missing(model, folder, missing)
    if is_transformers:
        return merged(completed(model, folder))
    if (folder / ADAPTER).exists():
        adapters.merge(model, folder)
    return model.float().eval()
