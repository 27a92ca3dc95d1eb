"""The modules that sentence-transformers runs after a transformer, as a further output of the exported model."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import safetensors.torch
import torch

from onnxsmith._errors import InputError
from onnxsmith._export.plan import SentenceModule, read_json
from onnxsmith._export.tracing import trace

OUTPUT = "sentence_embedding"
INPUTS = ("last_hidden_state", "attention_mask")
# In the order in which they are joined.
MODES_BY_OLD_KEY = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
Step = Callable[[Any], Any]


class NotInGraph(Exception):
    """What only sentence-transformers itself can do."""


class Settings(dict[str, Any]):
    """Keys are taken out as they are read."""

    def __init__(self, file: Path) -> None:
        super().__init__(read_json(file) if file.exists() else {})
        self.file = file

    def finish(self, **usual: Any) -> None:
        for key, value in self.items():
            if value not in (None, {}, usual.get(key)):
                raise NotInGraph(f"'{key}' in {self.file} is {json.dumps(value)[:60]}")


def pooled(mode: str, states: Any, mask: Any) -> Any:
    """Padding may be on either side."""
    weights = mask[..., None].to(states.dtype)
    if mode == "max":
        return states.masked_fill(weights == 0, -torch.inf).amax(1)
    places = mask.cumsum(1)
    if mode in ("cls", "lasttoken"):
        is_chosen = places == (1 if mode == "cls" else mask.sum(1, keepdim=True))
        index = (is_chosen.to(torch.int32) * mask.to(torch.int32)).argmax(1)
        return states.gather(1, index[:, None, None].expand(-1, 1, states.shape[2]))[:, 0]
    if mode == "weightedmean":
        weights = weights * places[..., None].to(states.dtype)
    # Dividing first keeps the sum within the range of fp16.
    total = weights.sum(1, keepdim=True).clamp(min=1)
    return (states * (weights / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total))).sum(1)


def read_pooling(settings: Settings) -> list[str]:
    old = [mode for key, mode in MODES_BY_OLD_KEY.items() if settings.pop(key, False)]
    modes = settings.pop("pooling_mode", None) or old or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    if not set(modes) <= set(MODES_BY_OLD_KEY.values()):
        raise NotInGraph(f"'pooling_mode' in {settings.file} is {json.dumps(modes)}")
    for key in ("embedding_dimension", "word_embedding_dimension"):
        settings.pop(key, None)
    settings.finish(include_prompt=True)
    return list(modes)


def read_weights(folder: Path) -> dict[str, Any]:
    if (folder / "model.safetensors").exists():
        stored = safetensors.torch.load_file(folder / "model.safetensors")
    elif (folder / "pytorch_model.bin").exists():
        stored = torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
    else:
        raise InputError(f"{folder}: modules.json names this layer, but it has no model.safetensors")
    return {name: each.float() for name, each in stored.items()}


def read_dense(settings: Settings, weights: dict[str, Any]) -> Step:
    name = settings.pop("activation_function", "torch.nn.Tanh")
    kind = getattr(torch.nn, name.rpartition(".")[2], None) if name.startswith("torch.nn.") else None
    if not isinstance(kind, type) or list(kind().parameters()):
        raise NotInGraph(f"'activation_function' in {settings.file} is {name}")
    activation, linear = kind().eval(), torch.nn.functional.linear
    matrix, bias = weights["linear.weight"], weights["linear.bias"] if settings.pop("bias", True) else None
    has_residual = settings.pop("use_residual", False)
    shortcut = (
        weights["residual.weight"]
        if settings.pop("in_features") != settings.pop("out_features") and has_residual
        else None
    )

    def dense(x: Any) -> Any:
        y = activation(linear(x, matrix, bias))
        return y + (x if shortcut is None else linear(x, shortcut)) if has_residual else y

    return dense


def read_step(module: SentenceModule, folder: Path) -> Step:
    settings = Settings(folder / "config.json")
    step: Step
    if module.kind == "Normalize":
        step = functools.partial(torch.nn.functional.normalize, dim=-1)
    elif module.kind == "Dense":
        step = read_dense(settings, read_weights(folder))
    elif module.kind == "LayerNorm":
        weights = read_weights(folder)
        options = {"weight": weights["norm.weight"], "bias": weights["norm.bias"]}
        step = functools.partial(
            torch.nn.functional.layer_norm, normalized_shape=[settings.pop("dimension")], **options
        )
    else:
        raise NotInGraph(f"modules.json has a {module.kind} after the pooling")
    settings.finish(module_input_name=OUTPUT, module_output_name=OUTPUT)
    return step


def transformer_settings(folder: Path) -> Settings:
    """The file has had a name for each architecture."""
    return Settings(min(folder.glob("sentence_*_config.json"), default=folder / "sentence_bert_config.json"))


class Head(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, folder: Path, modules: list[SentenceModule]) -> None:
        super().__init__()
        first, *rest = [each for each in modules if each.kind != "Dropout"]
        if first.kind != "Transformer" or not rest or rest[0].kind != "Pooling":
            raise NotInGraph("modules.json does not begin with a Transformer and its Pooling")
        text = transformer_settings(folder / first.path)
        # These concern the text before it becomes tokens, or speed.
        for key in (
            "max_seq_length",
            "do_lower_case",
            "processing_kwargs",
            "query_length",
            "document_length",
            "unpad_inputs",
        ):
            text.pop(key, None)
        for key in ("tokenizer_args", "processor_kwargs"):
            text.pop(key, None)
        for modality, source in (text.pop("modality_config", None) or {}).items():
            if (source.get("method"), source.get("method_output_name")) != ("forward", INPUTS[0]):
                raise NotInGraph(f"'modality_config.{modality}' in {text.file} is {json.dumps(source)}")
        text.finish(transformer_task="feature-extraction", module_output_name="token_embeddings")
        self.modes = read_pooling(Settings(folder / rest[0].path / "config.json"))
        self.steps = [read_step(each, folder / each.path) for each in rest[1:]]
        self.width = Settings(folder / "config_sentence_transformers.json").get("truncate_dim")

    def forward(self, last_hidden_state: Any, attention_mask: Any) -> dict[str, Any]:
        vectors = torch.cat([pooled(mode, last_hidden_state, attention_mask) for mode in self.modes], -1)
        for step in self.steps:
            vectors = step(vectors)
        return {OUTPUT: vectors[:, : self.width] if self.width else vectors}


def append_head(head: Head, sample: dict[str, Any], path: Path, scratch: Path) -> None:
    """`sample` has the head's inputs."""
    model = onnx.load(path, load_external_data=False)
    opset = next(each.version for each in model.opset_import if not each.domain)
    axes = {**{name: {0: "batch_size", 1: "sequence_length"} for name in INPUTS}, OUTPUT: {0: "batch_size"}}
    trace(head, head, {name: sample[name] for name in INPUTS}, axes, scratch / "head.onnx", opset)
    tail = onnx.load(scratch / "head.onnx").graph
    onnx.compose.add_prefix_graph(tail, "/head", rename_inputs=False, rename_outputs=False, inplace=True)
    tail.output[0].type.tensor_type.shape.dim[1].dim_value = head(*(sample[name] for name in INPUTS))[OUTPUT].shape[1]
    model.graph.node.extend(tail.node)
    model.graph.initializer.extend(tail.initializer)
    model.graph.output.extend(tail.output)
    path.write_bytes(model.SerializeToString())


def settle_files(output: Path, source: Path, modules: list[SentenceModule]) -> None:
    """Gives the tokenizer the length that sentence-transformers cuts texts to, for clients that read nothing else."""

    def update(name: str, **changes: Any) -> None:
        if (output / name).exists():
            (output / name).write_text(
                json.dumps(read_json(output / name) | changes, ensure_ascii=False, indent=2), "utf-8"
            )

    if modules[0].path:
        listed = json.loads((output / "modules.json").read_text("utf-8-sig"))
        (output / "modules.json").write_text(json.dumps([listed[0] | {"path": ""}, *listed[1:]], indent=2))
    if length := transformer_settings(source).get("max_seq_length"):
        update("tokenizer_config.json", model_max_length=length)
        side = Settings(output / "tokenizer_config.json").get("truncation_side", "right").capitalize()
        update(
            "tokenizer.json",
            truncation={"direction": side, "max_length": length, "strategy": "LongestFirst", "stride": 0},
        )
