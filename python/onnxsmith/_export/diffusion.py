"""Stable Diffusion's components, with the names that optimum's pipelines use."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers

from onnxsmith._errors import InputError
from onnxsmith._export.checking import Check
from onnxsmith._export.examples import PROMPTS, picture
from onnxsmith._export.loading import load_whole, readable
from onnxsmith._export.plan import lora_file, read_json
from onnxsmith._export.request import Request
from onnxsmith._export.settings import judge_unread, unread_by_diffusers
from onnxsmith._export.tracing import Tensors, export_traced

TEXT = "batch_size,sequence_length"
IMAGE = "batch_size,,height,width"
LATENT = "batch_size,,latent_height,latent_width"
# Smaller than a real picture's latents, so that measuring on them is quick.
LATENT_SIDE = 32


def load(request: Request, name: str) -> Any:
    folder = request.plan.folder
    library, class_name = read_json(folder / "model_index.json")[name]
    if library not in ("diffusers", "transformers"):
        raise InputError(f"{folder / 'model_index.json'}: {name} is from {library}, and code of a pipeline is not run")
    kind = getattr(diffusers if library == "diffusers" else transformers, class_name, None)
    if kind is None:
        raise InputError(f"{folder / 'model_index.json'}: the installed {library} has no {class_name}")
    if library == "transformers" and not issubclass(kind, torch.nn.Module):
        # transformers 5 saves only tokenizer.json, which the slow classes of version 4 do not read.
        if not (folder / name / "vocab.json").exists():
            kind = getattr(transformers, f"{class_name}Fast", kind)
        return kind.from_pretrained(readable(request, folder / name))
    if not issubclass(kind, torch.nn.Module):
        return kind.from_pretrained(folder / name)
    if library == "diffusers":
        stored = read_json(file := folder / name / "config.json")
        unread = unread_by_diffusers(stored, kind)
        request.warn(judge_unread(file, unread, diffusers, stored.get("_diffusers_version"), has_own_code=False))
    weights = [path for path in (folder / name).iterdir() if path.suffix in (".safetensors", ".bin")]
    only_halves = weights and all(".fp16" in path.name for path in weights)
    eager = {"attn_implementation": "eager"} if library == "transformers" else {}
    return load_whole(request, kind, folder / name, variant="fp16" if only_halves else None, **eager)


def merge_lora(request: Request, name: str, model: Any) -> None:
    if "lora" not in request.plan.components[name].settings:
        return
    from peft.tuners.tuners_utils import BaseTunerLayer

    is_xl = "text_encoder_2" in request.plan.components
    loader = diffusers.StableDiffusionXLPipeline if is_xl else diffusers.StableDiffusionPipeline
    unet_config = diffusers.configuration_utils.FrozenDict(read_json(request.plan.folder / "unet/config.json"))
    file = lora_file(request.lora)
    tensors, alphas, metadata = loader.lora_state_dict(
        file.parent, weight_name=file.name, unet_config=unet_config, return_lora_metadata=True
    )
    if name == "unet":
        loader.load_lora_into_unet(tensors, alphas, model, metadata=metadata)
    else:
        loader.load_lora_into_text_encoder(tensors, alphas, model, prefix=name, metadata=metadata)
    layers = [module for module in model.modules() if isinstance(module, BaseTunerLayer)]
    fitted = {key for key, module in model.named_modules() if isinstance(module, BaseTunerLayer)}
    downs = [key for key in tensors if key.startswith(f"{name}.") and re.search(r"(lora_A|down)\.weight$", key)]
    if not layers or len(downs) > len(layers):
        stray = next((key for key in downs if not any(key.startswith(f"{name}.{each}.") for each in fitted)), name)
        raise InputError(f"{file}: {len(layers)} of its {len(downs)} layers for the {name} fit, and {stray} does not")
    for layer in layers:
        layer.scale_layer(request.lora_scale)
        layer.merge(safe_merge=True)
    diffusers.utils.recurse_remove_peft_layers(model)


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

    def encode(sample: Any) -> Tensors:
        return {"latent_parameters": model.encode(sample).latent_dist.parameters}

    def decode(latent_sample: Any) -> Tensors:
        return {"sample": model.decode(latent_sample).sample}

    if name == "vae_encoder":
        check = export_traced(model, encode, [{"sample": each} for each in pictures], axes, path)
    else:
        latents = [{"latent_sample": model.encode(each).latent_dist.mode()} for each in pictures]
        check = export_traced(model, decode, latents, axes, path)
    # A client that tried to upcast an ONNX model would fail.
    return check, {"force_upcast": False}


def export_part(request: Request, name: str) -> list[Check]:
    is_vae = name.startswith("vae")
    exporter = export_vae if is_vae else export_unet if name == "unet" else export_text_encoder
    check, changes = exporter(request, name, request.output / name / "model.onnx")
    config = read_json(request.plan.folder / ("vae" if is_vae else name) / "config.json") | changes
    config.pop("_name_or_path", None)
    (request.output / name / "config.json").write_text(json.dumps(config, indent=2))
    return [check]
