"""Respells what transformers 5 saved so that transformers 4 reads the same from it. Version 5 reads both."""

from __future__ import annotations

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

import transformers

from onnxsmith._errors import InputError
from onnxsmith._export.settings import Settings, keys_read_by, release

HAS_VERSION_4 = release(transformers.__version__) < (5,)
TRAINED_LENGTH = "original_max_position_embeddings"
T5_FAMILY = ("t5", "mt5", "umt5", "longt5")


def refuse_two_ropes(section: Settings, file: Path, prefix: str) -> None:
    """rope_scaling replaces rope_parameters as a whole, although one who adds it means to keep the base."""
    scaling, parameters = section.get("rope_scaling"), section.get("rope_parameters")
    if not (scaling and parameters and isinstance(scaling, dict) and isinstance(parameters, dict)):
        return
    for key, usual in (("rope_theta", 10000), ("partial_rotary_factor", 1)):
        if key not in scaling and key not in section and parameters.get(key, usual) != usual:
            raise InputError(
                f"{file}: '{prefix}rope_scaling' hides rope_parameters.{key}; join them in rope_parameters"
            )


def set_known(section: Settings, known: Collection[str], names: tuple[str, ...], value: Any) -> None:
    """Under each of the names that the model reads, or else under the first, where it is then found unread."""
    section.update(dict.fromkeys([name for name in names if name in known] or names[:1], value))


def respell_scaling(section: Settings, rope: Settings, context: int) -> None:
    rope = {key: value for key, value in rope.items() if key not in ("rope_theta", "partial_rotary_factor")}
    kind = rope.setdefault("rope_type", rope.get("type", "default"))
    if TRAINED_LENGTH in section and kind in ("llama3", "yarn", "longrope"):
        rope[TRAINED_LENGTH] = section[TRAINED_LENGTH]
    if kind == "longrope":
        # Version 4 looks for the length beside the scaling, and then derives the factor from it.
        trained = section[TRAINED_LENGTH] = rope.pop(TRAINED_LENGTH, context)
        if (factor := rope.pop("factor", None)) not in (None, context / trained):
            rope.setdefault("attention_factor", math.sqrt(1 + math.log(max(factor, 1)) / math.log(trained)))
        rope["type"] = rope.pop("rope_type")
    section["rope_scaling"] = None if rope.keys() <= {"type", "rope_type"} and kind == "default" else rope


def respell_rope(section: Settings, known: Collection[str], context: int) -> None:
    """Leaves rope_parameters in place where version 4 has no words for it."""
    rope = section["rope_parameters"]
    if any(isinstance(each, dict) for each in rope.values()):
        if not rope.keys() <= {"full_attention", "sliding_attention"} or not all(rope.values()):
            return
        whole = (rope.get("full_attention") or rope["sliding_attention"]) | (section.get("rope_scaling") or {})
        local = rope.get("sliding_attention", whole)
        # Gemma 3 and OLMo 3 scale only the layers that see everything. The others scale all alike.
        scales_all = "rope_local_base_freq" not in known and section.get("model_type") != "olmo3"
        expected = whole if scales_all else {"rope_type": "default"}
        if {**local, "rope_theta": 0} != {**expected, "rope_theta": 0}:
            return
        if "rope_local_base_freq" in known or "local_rope_theta" in known:
            set_known(section, known, ("rope_local_base_freq", "local_rope_theta"), local["rope_theta"])
        elif local.get("rope_theta") != whole.get("rope_theta"):
            return
        rope = whole
    else:
        rope = section.get("rope_scaling") or rope
    del section["rope_parameters"]
    for names in (("rope_theta", "global_rope_theta", "rotary_emb_base"), ("partial_rotary_factor", "rotary_pct")):
        if (value := rope.get(names[0], section.get(names[0]))) is not None:
            set_known(section, known, names, value)
    respell_scaling(section, rope, context)


def respell_config(section: Settings, loaded: Any) -> None:
    known = keys_read_by(loaded)
    if isinstance(section.get("rope_parameters"), dict) and "rope_parameters" not in known:
        respell_rope(section, known, getattr(loaded, "max_position_embeddings", 0))
    if "num_local_experts" in section and "num_local_experts" not in known and "num_experts" in known:
        section["num_experts"] = section.pop("num_local_experts")
    if "global_attn_every_n_layers" in known and "layer_types" not in known and section.get("layer_types"):
        is_global = [kind == "full_attention" for kind in section["layer_types"]]
        period = [*is_global[1:], True].index(True) + 1
        if is_global == [layer % period == 0 for layer in range(len(is_global))]:
            section["global_attn_every_n_layers"] = period
            del section["layer_types"]
    if section.get("model_type") in T5_FAMILY:
        section.pop("scale_decoder_outputs", None)  # see scales_decoder_outputs


def scales_decoder_outputs(stored: Settings) -> bool | None:
    """Of a T5 that version 5 saved. Version 4 takes that from tie_word_embeddings, which 5 always saves as true."""
    if stored.get("model_type") not in T5_FAMILY:
        return None
    if "scale_decoder_outputs" in stored:
        return bool(stored["scale_decoder_outputs"])
    return False if stored["model_type"] == "mt5" and release(stored.get("transformers_version")) >= (5,) else None


def respell_tokenizer(settings: Settings) -> None:
    if settings.get("tokenizer_class") == "TokenizersBackend":
        settings["tokenizer_class"] = "PreTrainedTokenizerFast"
        settings.setdefault("model_input_names", ["input_ids", "attention_mask"])
    if isinstance(settings.get("extra_special_tokens"), list):
        settings["additional_special_tokens"] = settings.pop("extra_special_tokens")
    if named := settings.pop("model_specific_special_tokens", None):
        settings["extra_special_tokens"] = named
