"""Saves a very small Stable Diffusion pipeline with random weights: python make_tiny_diffusion.py FOLDER

It has the components and the folder layout of Stable Diffusion 1.5, and draws noise. Needs torch and diffusers.
"""

import json
import string
import sys
import tempfile
from pathlib import Path

import torch
from diffusers import AutoencoderKL, DDIMScheduler, StableDiffusionPipeline, UNet2DConditionModel
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

torch.manual_seed(0)
letters = string.ascii_lowercase
tokens = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
text_config = CLIPTextConfig(
    vocab_size=len(tokens),
    bos_token_id=len(tokens) - 2,
    eos_token_id=len(tokens) - 1,
    hidden_size=32,
    intermediate_size=64,
    num_attention_heads=4,
    num_hidden_layers=2,
)
unet = UNet2DConditionModel(
    sample_size=16,
    block_out_channels=(64, 64),
    layers_per_block=1,
    cross_attention_dim=32,
    down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
    up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
)
vae = AutoencoderKL(
    sample_size=32,
    block_out_channels=(64, 64),
    down_block_types=("DownEncoderBlock2D",) * 2,
    up_block_types=("UpDecoderBlock2D",) * 2,
)

with tempfile.TemporaryDirectory() as scratch:
    Path(scratch, "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    Path(scratch, "merges.txt").write_text("#version: 0.2\n")
    StableDiffusionPipeline(
        vae=vae,
        text_encoder=CLIPTextModel(text_config),
        tokenizer=CLIPTokenizer.from_pretrained(scratch, model_max_length=77),
        unet=unet,
        scheduler=DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(sys.argv[1])
