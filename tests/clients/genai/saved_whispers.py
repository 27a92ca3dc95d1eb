"""Saves small random Whispers with PyTorch's logits into the folder that is named, with transformers 4 or 5."""

import sys
from pathlib import Path

import numpy as np
import torch
import transformers

IDS = np.random.default_rng(0).integers(3, 200, (2, 11))
SETTINGS = {
    "usual": {},
    "other": {
        "num_mel_bins": 128,
        "encoder_layers": 1,
        "decoder_layers": 3,
        "decoder_attention_heads": 4,
        "activation_function": "relu",
        "scale_embedding": True,
        "tie_word_embeddings": False,
    },
}


def features_for(model):
    return np.random.default_rng(1).normal(0, 0.5, (2, model.config.num_mel_bins, 3000)).astype(np.float32)


def whisper(name):
    torch.manual_seed(0)
    sizes = {"vocab_size": 200, "d_model": 32, "max_target_positions": 24, "init_std": 0.15}
    stacks = {"encoder_layers": 2, "encoder_attention_heads": 1, "encoder_ffn_dim": 64}
    stacks |= {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 96}
    tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1, "decoder_start_token_id": 2}
    config = transformers.WhisperConfig(**sizes | stacks | tokens | SETTINGS[name], begin_suppress_tokens=None)
    model = transformers.WhisperForConditionalGeneration(config).eval()
    for key, parameter in model.named_parameters():
        if parameter.ndim == 1 or "embed_positions" in key:
            parameter.data += 0.2 * torch.randn_like(parameter)
    return model


def logits_of(model):
    with torch.no_grad():
        return model(torch.tensor(features_for(model)), decoder_input_ids=torch.tensor(IDS)).logits.numpy()


if __name__ == "__main__":
    for name in SETTINGS:
        model = whisper(name)
        model.save_pretrained(Path(sys.argv[1], name))
        np.save(Path(sys.argv[1], name, "logits.npy"), logits_of(model))
        np.save(Path(sys.argv[1], name, "features.npy"), features_for(model))
