"""Finds the settings of a checkpoint that the installed library would ignore.

The check cannot show those: PyTorch's side of it lacks them too.
"""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import transformers

from onnxsmith._errors import InputError

# For training, for other programs, or left over from old releases.
IRRELEVANT = re.compile(
    r"_.*|.*(dropout|_pdrop|_token_id|_version|dropout_prob|_loss_coef|layerdrop)|(mask_(time|feature|channel)|summary)_.*"
    r"|auto_map|dtype|torch_dtype|transformers\.js_config|gradient_checkpointing|initializer_(range|factor)|use_cache"
    r"|is_llama_config|n_ctx|output_past|task_specific_params|finetuning_task|tokenizer_class|prefix|tie_weights_"
    r"|pretraining_tp|output_router_logits|num_nextn_predict_layers|reference_compile|repad_logits_with_grad"
    r"|forced_decoder_ids|unsloth_fixed|torchscript|use_bfloat16|tf_legacy_loss"
)
# One major version of transformers reads these where the other has this value built in.
BUILT_IN = {
    "is_causal": True,
    "per_layer_config": None,
    "position_embedding_type": "absolute",
    "pruned_heads": None,
    "rope_interleaved": False,
    "rope_parameters": None,
    "rope_theta": 10000,
    "scale_decoder_outputs": True,
    "swiglu_alpha": 1.702,
    "swiglu_limit": 7,
    "tie_encoder_decoder": False,
    "use_bidirectional_attention": False,
}
# What timm saves about a model, but does not build it from.
TIMM_NOTES = {"global_pool", "label_descriptions", "label_names", "num_features", "pretrained_cfg"}
ROPE = ("rope_scaling", "rope_parameters")
Settings = dict[str, Any]


def release(version: Any) -> tuple[int, ...]:
    """Major and minor; empty where none is given."""
    return tuple(map(int, re.findall(r"\d+", str(version or ""))[:2]))


def keys_read_by(config: Any) -> frozenset[str]:
    """A configuration takes any key as an attribute, so only the code of its model tells which ones count."""
    kind: Any = type(config)
    own = Path(inspect.getfile(kind))
    library = Path(transformers.__file__).parent
    pattern = "modeling_*.py" if own.is_relative_to(library) else "*.py"
    files = [path for path in own.parent.glob(pattern) if not path.name.startswith(("modeling_tf_", "modeling_flax_"))]
    model = "".join(path.read_text("utf-8") for path in [*files, library / "masking_utils.py"])
    keys = {*re.findall(r"config(?:\.|,\s*[\"'])(\w+)", model), *dir(kind), *kind.attribute_map}
    keys |= {*kind.attribute_map.values(), *re.findall(r"(?:self\.|kwargs\.\w+\(\")(\w+)", own.read_text("utf-8"))}
    keys |= {name for each in kind.__mro__ for name in inspect.signature(each.__init__).parameters}
    if kind.model_type == "timm_wrapper":
        keys |= TIMM_NOTES
    if "ROPE_INIT_FUNCTIONS" in model:
        keys |= {"rope_theta", "rope_scaling", "partial_rotary_factor", "original_max_position_embeddings"}
        rotary = (library / "modeling_rope_utils.py").read_text("utf-8")
        keys |= {f"rope.{word}" for word in re.findall(r"\"(\w+)\"", rotary)}
    keys |= {f"rope.{word}" for word in re.findall(r"[\"'](\w+)[\"']", model)}
    return frozenset({*keys, *vars(transformers.PretrainedConfig()), *vars(transformers.GenerationConfig())})


def sections(stored: Settings, config: Any, prefix: str = "") -> Iterator[tuple[Settings, Any, str]]:
    """The configuration and those nested in it: as stored, as loaded, and the way there."""
    yield stored, config, prefix
    for key, value in stored.items():
        if isinstance(value, dict) and isinstance(inner := getattr(config, key, None), transformers.PretrainedConfig):
            yield from sections(value, inner, f"{prefix}{key}.")


def unread_rope_keys(rope: Settings, known: Collection[str], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in rope.items():
        if isinstance(value, dict):
            yield from unread_rope_keys(value, known, f"{prefix}{key}.")
        elif f"rope.{key}" not in known:
            yield prefix + key, value


def unread_by_transformers(stored: Settings, config: Any) -> Settings:
    """`config` is what transformers loaded. A key that is no attribute of it has been turned into another."""
    unread: Settings = {}
    for section, loaded, prefix in sections(stored, config):
        known = keys_read_by(loaded)
        for key, value in section.items():
            if key not in known and key in vars(loaded):
                unread[prefix + key] = value
            elif key in ROPE and isinstance(value, dict):
                unread.update(unread_rope_keys(value, known, f"{prefix}{key}."))
    return unread


def unread_by_diffusers(stored: Settings, kind: Any) -> Settings:
    # A model may work out more keys from its arguments, and saves those too.
    derived = re.findall(r"self\.register_to_config\((\w+)=", inspect.getsource(kind))
    known = {*inspect.signature(kind.__init__).parameters, *derived}
    return {key: value for key, value in stored.items() if key not in known}


def judge_unread(file: Path, unread: Mapping[str, Any], library: Any, saved_by: Any, has_own_code: bool) -> list[str]:
    """Refuses a key that may have meant something to the code that saved it. Returns a warning about the others."""
    installed = f"{library.__name__} {library.__version__}"
    is_newer = release(saved_by) > release(library.__version__)
    ignored = []
    for path, value in unread.items():
        key = path.rpartition(".")[2]
        if value in (None, {}, [], BUILT_IN.get(key)) or IRRELEVANT.fullmatch(key) or IRRELEVANT.fullmatch(path):
            continue
        if is_newer:
            advice = f"install {library.__name__} {saved_by}, which saved it"
        elif has_own_code and value is not False:
            advice = "let the model's own code read it with --trust-remote-code"
        elif key in BUILT_IN:
            advice = f"install a release of {library.__name__} that does"
        else:
            ignored.append(path)
            continue
        raise InputError(
            f"{file}: '{path}' is {json.dumps(value)[:60]}, but {installed} does not read that key; {advice}, "
            "or remove the key if it changes nothing"
        )
    return [f"{installed} has no use for these keys of {file}: {', '.join(ignored)}"] if ignored else []
