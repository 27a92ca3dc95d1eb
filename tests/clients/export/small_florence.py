"""Saves a small Florence-2 of each kind, and what PyTorch says of a picture: small_florence.py FOLDER KIND...

Microsoft's code generates only under transformers 4. It is read from the package lerobot, which has a copy.
"""

import json
import re
import shutil
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import safetensors.torch
import tokenizers
import torch
import transformers
from PIL import Image
from transformers.dynamic_module_utils import get_class_from_dynamic_module

PROMPT = [0, 17, 41, 5, 23, 2]
LENGTH = 40
GENERATION = {"decoder_start_token_id": 2, "eos_token_id": 2, "forced_bos_token_id": 0, "no_repeat_ngram_size": 3}
TEXT = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 48, "vocab_size": 100, "activation_function": "gelu"}
TEXT |= {"encoder_layers": 1, "decoder_layers": 2, "encoder_attention_heads": 4, "decoder_attention_heads": 2}
VISION = {"num_heads": [1, 1, 2, 2], "num_groups": [1, 1, 2, 2], "depths": [1] * 4, "projection_dim": 32}
WIDTHS = [16, 16, 32, 32]
PROCESSOR = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225], "do_center_crop": False}
SIDES = {"own": 768, "microsoft": 384}


def randomized(model):
    for name, parameter in model.named_parameters():
        is_gain = parameter.ndim == 1 and name.endswith("weight")
        # Sharp attention, so that a token depends on which keys it sees.
        spread = (3 if "q_proj" in name else 1) * parameter[0].numel() ** -0.5
        parameter.normal_(1 if is_gain else 0, 0.05 if parameter.ndim == 1 else spread)
    return model.eval()


def save_own(folder, pixels):
    config = transformers.Florence2Config(
        text_config=TEXT | {"model_type": "bart"}, vision_config=VISION | {"embed_dim": WIDTHS}, image_token_id=99
    )
    model = randomized(transformers.Florence2ForConditionalGeneration(config))
    model.generation_config = transformers.GenerationConfig(**GENERATION)
    model.save_pretrained(folder)
    return model, [99] * (1 + pixels.shape[2] * pixels.shape[3] // 32**2) + PROMPT


def save_microsoft(folder, pixels):
    for name in ("configuration_florence2.py", "modeling_florence2.py"):
        code = metadata.distribution("lerobot").locate_file(f"lerobot/policies/xvla/{name}")
        (folder / name).write_text(code.read_text())
    (folder / "utils.py").write_text("def drop_path(x, *_):\n    return x\n")
    classes = {"AutoConfig": "configuration_florence2.Florence2Config"}
    classes["AutoModelForCausalLM"] = "modeling_florence2.Florence2ForConditionalGeneration"
    settings = {"model_type": "florence2", "auto_map": classes, "vocab_size": 100, "is_encoder_decoder": True}
    settings |= {"text_config": TEXT | GENERATION, "vision_config": VISION | {"dim_embed": WIDTHS}}
    (folder / "config.json").write_text(json.dumps(settings))
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=True)
    model = randomized(get_class_from_dynamic_module(classes["AutoModelForCausalLM"], folder)(config))
    language = model.language_model
    language.final_logits_bias.normal_(0, 0.3)[0, 2] = -10
    # As published: in fp16, with one copy of the tied weights.
    weights = model.half().state_dict()
    copies = ("embed_tokens.weight", "lm_head.weight")
    safetensors.torch.save_file(
        {name: each for name, each in weights.items() if not name.endswith(copies)}, folder / "model.safetensors"
    )
    assert language.lm_head.weight is language.model.shared.weight
    return model.float(), PROMPT


def save(kind, folder):
    torch.manual_seed(0)
    folder.mkdir(parents=True)
    side = SIDES[kind]
    (folder / "preprocessor_config.json").write_text(json.dumps(PROCESSOR | {"size": {"height": side, "width": side}}))
    tokenizers.Tokenizer(tokenizers.models.WordLevel({str(i): i for i in range(100)}, "3")).save(
        str(folder / "tokenizer.json")
    )
    colours = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    picture = Image.fromarray(colours).resize((400, 300), Image.Resampling.BILINEAR)
    picture.save(folder.with_suffix(".png"))
    scaled = np.asarray(picture.resize((side, side), Image.Resampling.BICUBIC)) / 255
    pixels = torch.tensor((scaled - PROCESSOR["image_mean"]) / PROCESSOR["image_std"]).float().permute(2, 0, 1)[None]
    model, prompt = {"own": save_own, "microsoft": save_microsoft}[kind](folder, pixels)
    tokens = model.generate(
        input_ids=torch.tensor([prompt]),
        pixel_values=pixels,
        max_new_tokens=LENGTH,
        use_cache=False,
        forced_eos_token_id=None,
    )
    folder.with_suffix(".json").write_text(json.dumps(tokens[0].tolist()))


def save_overflowing(source, folder):
    """The same function as the kind "own", with values beyond fp16 in the encoder and in the decoder."""
    shutil.copytree(source, folder)
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    for name, weight in weights.items():
        if re.search(r"(encoder.layers.0.self|decoder.layers.1.encoder)_attn.(v_proj|out_proj.weight)", name):
            weight *= 2**17 if "v_proj" in name else 2**-17
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})


if __name__ == "__main__":
    with torch.no_grad():
        for each in sys.argv[2:]:
            save(each, Path(sys.argv[1], each))
