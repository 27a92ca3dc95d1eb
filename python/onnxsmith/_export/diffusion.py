"""Stable Diffusion's components, with the names that optimum's pipelines use."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from diffusers import AutoencoderTiny

from onnxsmith._errors import InputError
from onnxsmith._export.checking import Check
from onnxsmith._export.examples import PROMPTS, picture
from onnxsmith._export.loading import load_whole, readable
from onnxsmith._export.lora import merge_lora
from onnxsmith._export.plan import read_json
from onnxsmith._export.request import Request
from onnxsmith._export.settings import judge_unread, unread_by_diffusers
from onnxsmith._export.tracing import Tensors, export_traced

TEXT = "batch_size,sequence_length"
IMAGE = "batch_size,,height,width"
LATENT = "batch_size,,latent_height,latent_width"
# Smaller than a real picture's latents, so that measuring on them is quick.
LATENT_SIDE = 32


def source_of(request: Request, name: str) -> tuple[Path, str, str]:
    """The folder, the library and the class of a part of a pipeline, or of a VAE that comes alone."""
    root = request.plan.folder
    if not (root / "model_index.json").exists():
        return root, "diffusers", read_json(root / "config.json")["_class_name"]
    library, class_name = read_json(root / "model_index.json").get(name) or ("", "")
    if not library:
        raise InputError(f"{root / 'model_index.json'}: it names no {name}")
    # diffusers would look for a missing folder on the hub.
    if not (root / name).is_dir():
        raise InputError(f"{root / 'model_index.json'}: it names a {name}, but there is no such folder")
    return root / name, library, class_name


def load(request: Request, name: str) -> Any:
    folder, library, class_name = source_of(request, name)
    index = request.plan.folder / "model_index.json"
    if library not in ("diffusers", "transformers"):
        raise InputError(f"{index}: {name} is from {library}, and code of a pipeline is not run")
    kind = getattr(diffusers if library == "diffusers" else transformers, class_name, None)
    if kind is None:
        raise InputError(f"{index}: the installed {library} has no {class_name}")
    if library == "transformers" and not issubclass(kind, torch.nn.Module):
        # transformers 5 saves only tokenizer.json, which the slow classes of version 4 do not read.
        if not (folder / "vocab.json").exists():
            kind = getattr(transformers, f"{class_name}Fast", kind)
        return kind.from_pretrained(readable(request, folder))
    if not issubclass(kind, torch.nn.Module):
        return kind.from_pretrained(folder)
    if library == "diffusers":
        stored = read_json(file := folder / "config.json")
        unread = unread_by_diffusers(stored, kind)
        request.warn(judge_unread(file, unread, diffusers, stored.get("_diffusers_version"), has_own_code=False))
    eager = {"attn_implementation": "eager"} if library == "transformers" else {}
    return load_whole(request, kind, folder, **eager)


def token_ids(request: Request, encoder: str, prompts: list[str]) -> Any:
    tokenizer = load(request, encoder.replace("text_encoder", "tokenizer"))
    return tokenizer(prompts, padding="max_length", truncation=True, return_tensors="pt").input_ids


def export_text_encoder(request: Request, name: str, path: Path) -> tuple[Check, dict[str, Any]]:
    model = load(request, name)
    merge_lora(request, name, model)
    depth = model.config.num_hidden_layers - request.clip_skip
    if depth < 1:
        raise InputError(f"--clip-skip {request.clip_skip}: the {name} has {model.config.num_hidden_layers} layers")

    def compute(input_ids: Any) -> Tensors:
        result = model(input_ids, output_hidden_states=True)
        states = result.hidden_states[: depth + 1]
        last = {"last_hidden_state": getattr(model, "text_model", model).final_layer_norm(states[-1])}
        is_projected = "text_embeds" in result
        first = {"text_embeds": result.text_embeds, **last} if is_projected else {**last, "pooler_output": result[1]}
        return first | {f"hidden_states.{i}": state for i, state in enumerate(states)}

    ids = token_ids(request, name, [*PROMPTS, ""])
    axes = dict.fromkeys(["input_ids", "last_hidden_state", "hidden_states"], TEXT)
    axes |= dict.fromkeys(["text_embeds", "pooler_output"], "batch_size")
    check = export_traced(
        model, compute, [{"input_ids": ids[:2]}, {"input_ids": ids[2:, :-3].contiguous()}], axes, path
    )
    return check, {"num_hidden_layers": depth}


def conditioning(request: Request, config: Any) -> dict[str, Any]:
    """For a prompt and for none. The text encoders are as they came, so that their LoRA is no part of the UNet."""
    names = [name for name in request.plan.components if name.startswith("text_encoder")]
    results = [
        load(request, name)(token_ids(request, name, [PROMPTS[0], ""]), output_hidden_states=True) for name in names
    ]
    if config.addition_embed_type != "text_time":
        return {"encoder_hidden_states": results[0].last_hidden_state}
    pooled = results[-1].text_embeds
    count = (config.projection_class_embeddings_input_dim - pooled.shape[1]) // config.addition_time_embed_dim
    return {
        "encoder_hidden_states": torch.cat([result.hidden_states[-2] for result in results], -1),
        "text_embeds": pooled,
        "time_ids": torch.tensor([[1024.0, 1024, 0, 0, *([1024, 1024] if count == 6 else [6])]] * 2),
    }


def export_unet(request: Request, name: str, path: Path) -> tuple[Check, dict[str, Any]]:
    model = load(request, name)
    merge_lora(request, name, model)
    given = conditioning(request, model.config)
    if model.config.time_cond_proj_dim:
        given["timestep_cond"] = torch.randn(2, model.config.time_cond_proj_dim).sin()

    def compute(
        sample: Any, timestep: Any, encoder_hidden_states: Any, timestep_cond: Any = None, **added: Any
    ) -> Tensors:
        result = model(sample, timestep, encoder_hidden_states, timestep_cond=timestep_cond, added_cond_kwargs=added)
        return {"out_sample": result.sample}

    # The first and the last step of a short run, the last with other sizes. Odd sizes make the trace general.
    scheduler = load(request, "scheduler")
    scheduler.set_timesteps(3)
    side = min(model.config.sample_size or LATENT_SIDE, LATENT_SIDE)
    latents = torch.randn(2, model.config.out_channels, side, side) * scheduler.init_noise_sigma
    extra = torch.zeros(2, model.config.in_channels - model.config.out_channels, side, side)
    steps = []
    for timestep in scheduler.timesteps:
        sample = torch.cat([scheduler.scale_model_input(latents, timestep), extra], 1)
        steps.append({"sample": sample, "timestep": timestep.float(), **given})
        latents = scheduler.step(compute(**steps[-1])["out_sample"], timestep, latents).prev_sample
    odd = {key: value[:1] if value.ndim else value for key, value in steps[-1].items()}
    odd["sample"] = odd["sample"][..., : side - 1, : side - 3].contiguous()
    axes = dict.fromkeys(given, "batch_size") | {"encoder_hidden_states": TEXT, "timestep": ""}
    return export_traced(model, compute, [odd, steps[0]], axes | {"sample": IMAGE, "out_sample": IMAGE}, path), {}


def export_vae(request: Request, name: str, path: Path) -> tuple[Check, dict[str, Any]]:
    model = load(request, "vae")
    scale = 2 ** (len(model.config.block_out_channels) - 1)
    pictures = [
        torch.tensor(picture(rows * scale, columns * scale)).permute(2, 0, 1)[None] / 127.5 - 1
        for rows, columns in ((12, 20), (24, 16))
    ]
    pictures[0] = torch.cat([pictures[0], -pictures[0]])
    axes = {"sample": IMAGE, "latent_sample": LATENT, "latent_parameters": LATENT}

    # A tiny autoencoder gives the latents themselves, where others give a distribution of them.
    is_tiny = isinstance(model, AutoencoderTiny)

    def latents_of(sample: Any) -> Any:
        return model.encode(sample).latents if is_tiny else model.encode(sample).latent_dist.mode()

    def encode(sample: Any) -> Tensors:
        if is_tiny:
            return {"latent_sample": latents_of(sample)}
        return {"latent_parameters": model.encode(sample).latent_dist.parameters}

    def decode(latent_sample: Any) -> Tensors:
        return {"sample": model.decode(latent_sample).sample}

    if name == "vae_encoder":
        check = export_traced(model, encode, [{"sample": each} for each in pictures], axes, path)
    else:
        check = export_traced(model, decode, [{"latent_sample": latents_of(each)} for each in pictures], axes, path)
    # Pipelines read these, and a published file may leave them to the class, which a client of ONNX does not have.
    read = {key: model.config[key] for key in ("block_out_channels", "latent_channels", "scaling_factor")}
    # A client that tried to upcast an ONNX model would fail.
    return check, read | {"force_upcast": False}


def export_part(request: Request, name: str) -> list[Check]:
    is_vae = name.startswith("vae")
    exporter = export_vae if is_vae else export_unet if name == "unet" else export_text_encoder
    check, changes = exporter(request, name, request.output / name / "model.onnx")
    config = read_json(source_of(request, "vae" if is_vae else name)[0] / "config.json") | changes
    config.pop("_name_or_path", None)
    (request.output / name / "config.json").write_text(json.dumps(config, indent=2))
    return [check]
