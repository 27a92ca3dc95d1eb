"""Small Stable Diffusion pipelines with random weights, exported as optimum does it."""

import json
import string

import torch
from diffusers import (
    AutoencoderKL,
    AutoencoderTiny,
    DDIMScheduler,
    EulerDiscreteScheduler,
    StableDiffusionPipeline,
    StableDiffusionXLPipeline,
    UNet2DConditionModel,
)
from optimum.exporters.onnx import main_export
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer

TOKENS = [*string.ascii_lowercase, *(f"{c}</w>" for c in string.ascii_lowercase), "<|startoftext|>", "<|endoftext|>"]


def tokenizer(scratch):
    (scratch / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(TOKENS)}))
    (scratch / "merges.txt").write_text("#version: 0.2\n")
    return CLIPTokenizer(scratch / "vocab.json", scratch / "merges.txt", model_max_length=77)


def text_encoder(kind):
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "num_hidden_layers": 3}
    ids = {"vocab_size": len(TOKENS), "bos_token_id": len(TOKENS) - 2, "eos_token_id": len(TOKENS) - 1}
    return kind(CLIPTextConfig(projection_dim=32, **sizes, **ids))


def unet(**options):
    return UNet2DConditionModel(
        sample_size=16,
        block_out_channels=(64, 128),
        layers_per_block=1,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        **options,
    )


def vae():
    blocks = {"down_block_types": ["DownEncoderBlock2D"] * 2, "up_block_types": ["UpDecoderBlock2D"] * 2}
    return AutoencoderKL(block_out_channels=(64, 64), sample_size=32, **blocks)


def tiny_autoencoder():
    blocks = {f"{side}_block_out_channels": [8, 8] for side in ("encoder", "decoder")}
    model = AutoencoderTiny(num_encoder_blocks=[1, 1], num_decoder_blocks=[1, 1], **blocks)
    # So that the pictures lie within the range that a pipeline clips them to.
    torch.nn.init.constant_(model.decoder.layers[-1].bias, 0.5)
    return model


def stable_diffusion(scratch):
    scheduler = DDIMScheduler(steps_offset=1, clip_sample=False)
    parts = vae(), text_encoder(CLIPTextModel), tokenizer(scratch), unet(cross_attention_dim=32), scheduler
    return StableDiffusionPipeline(*parts, safety_checker=None, feature_extractor=None, requires_safety_checker=False)


def stable_diffusion_xl(scratch):
    denoiser = unet(
        cross_attention_dim=64,
        attention_head_dim=(2, 4),
        use_linear_projection=True,
        transformer_layers_per_block=(1, 2),
        addition_embed_type="text_time",
        addition_time_embed_dim=8,
        projection_class_embeddings_input_dim=80,
    )
    encoders = text_encoder(CLIPTextModel), text_encoder(CLIPTextModelWithProjection)
    tokenizers = tokenizer(scratch), tokenizer(scratch)
    return StableDiffusionXLPipeline(vae(), *encoders, *tokenizers, denoiser, EulerDiscreteScheduler(steps_offset=1))


def export(make, scratch):
    torch.manual_seed(0)
    make(scratch).save_pretrained(scratch / "torch")
    main_export(str(scratch / "torch"), scratch / "onnx", task="text-to-image", do_validation=False)
    return scratch / "onnx"
