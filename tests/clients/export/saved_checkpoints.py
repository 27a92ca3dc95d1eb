"""Saves small random checkpoints, each with what the saving release of transformers computes from it.

A program, so that another release than the exporting one can run it.
"""

import json
import sys
from pathlib import Path

import diffusers
import numpy as np
import peft
import sentence_transformers
import tokenizers
import torch
import transformers
from sentence_transformers.sentence_transformer import modules as models

LAYERS = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES = LAYERS | {"vocab_size": 300, "max_position_embeddings": 128}
SIZES |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
GROUPED = SIZES | {"num_key_value_heads": 1, "head_dim": 16}
T5 = {"vocab_size": 300, "d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 1, "num_heads": 2}
T5 |= {"decoder_start_token_id": 0}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LLAMA3 |= {"original_max_position_embeddings": 32}
LONG = {"type": "longrope", "short_factor": [1 + i / 9 for i in range(8)], "long_factor": [2.0 + i for i in range(8)]}
LINEAR = {"rope_type": "linear", "factor": 4.0}
# In the words of version 4, which both read. Each saves them in its own.
MODELS = {
    "llama3": ("LlamaForCausalLM", GROUPED | {"rope_theta": 500.0, "rope_scaling": LLAMA3}),
    "dynamic": (
        "LlamaForCausalLM",
        GROUPED | {"max_position_embeddings": 100, "rope_scaling": {"rope_type": "dynamic", "factor": 4.0}},
    ),
    "longrope": ("Phi3ForCausalLM", SIZES | {"original_max_position_embeddings": 24, "rope_scaling": LONG}),
    "window": ("MistralForCausalLM", GROUPED | {"rope_theta": 50.0, "sliding_window": 5}),
    "neox": ("GPTNeoXForCausalLM", SIZES | {"rotary_emb_base": 70, "rotary_pct": 0.5}),
    "gemma3": (
        "Gemma3ForCausalLM",
        GROUPED
        | {"rope_theta": 900.0, "rope_local_base_freq": 30.0, "rope_scaling": LINEAR}
        | {"sliding_window": 6, "sliding_window_pattern": 2},
    ),
    "modernbert": (
        "ModernBertForMaskedLM",
        SIZES
        | {"global_rope_theta": 900.0, "local_rope_theta": 30.0, "global_attn_every_n_layers": 2, "local_attention": 8}
        | {"num_hidden_layers": 3, "cls_token_id": 1, "sep_token_id": 2},
    ),
    "classifier": ("BertForSequenceClassification", SIZES),
    "t5": ("T5ForConditionalGeneration", T5),
    "flan-t5": ("T5ForConditionalGeneration", T5 | {"tie_word_embeddings": False, "feed_forward_proj": "gated-gelu"}),
    "adapter": ("LlamaForCausalLM", GROUPED | {"tie_word_embeddings": True}),
}
# Below and above the lengths at which rotary angles change.
LENGTHS = (12, 120)
TEXTS = ["The Thing", "a much longer text, which is cut at the length that the model was saved with"]
SENTENCE_MODELS = {
    "mean": ("BertModel", ["mean"]),
    "all-modes": ("BertModel", ["cls", "max", "mean_sqrt_len_tokens", "weightedmean"]),
    "last-token": ("Qwen3ForCausalLM", ["lasttoken"]),
    "t5-encoder": ("T5EncoderModel", ["mean"]),
}


def randomized(module):
    for name, parameter in module.named_parameters():
        is_gain = parameter.ndim == 1 and name.endswith("weight")
        parameter.normal_(1 if is_gain else 0, 0.2 if parameter.ndim == 1 else parameter[0].numel() ** -0.5)
    return module.eval()


def small(name, settings):
    kind = getattr(transformers, name)
    torch.manual_seed(0)
    return randomized(kind(kind.config_class(**json.loads(json.dumps(settings)), attn_implementation="eager")))


def save_tokenizer(folder, **options):
    words = ["<pad>", "<s>", "</s>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({word: i for i, word in enumerate(words)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    names = ["input_ids", "attention_mask"]
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>", model_input_names=names, **options
    ).save_pretrained(folder)


def save_model(name, folder):
    model = small(*MODELS[name])
    if name == "flan-t5":
        model.lm_head.weight = torch.nn.Parameter(torch.randn(300, 32) / 6)
    model.save_pretrained(folder)
    save_tokenizer(folder)
    if name == "adapter":
        config = peft.LoraConfig(r=2, target_modules=["q_proj", "lm_head"], init_lora_weights=False)
        model = peft.get_peft_model(model, config).eval()
        model.save_pretrained(folder, save_embedding_layers=False)
    wanted = {}
    for length in LENGTHS:
        ids = torch.randint(3, 300, (1, length))
        logits = model(ids, **{"decoder_input_ids": ids} if "t5" in name else {}).logits
        wanted |= {f"ids{length}": ids, f"logits{length}": logits}
    np.savez(folder.with_suffix(".npz"), **wanted)


def save_sentence_model(name, folder):
    kind, modes = SENTENCE_MODELS[name]
    base = folder.with_suffix(".base")
    small(kind, {"BertModel": SIZES, "T5EncoderModel": T5}.get(kind, GROUPED)).save_pretrained(base)
    save_tokenizer(base, padding_side="left" if name == "last-token" else "right")
    modules = [models.Transformer(str(base), max_seq_length=20), models.Pooling(32, modes)]
    if name == "all-modes":
        modules += [randomized(models.Dense(128, 24)), models.Dropout(), randomized(models.LayerNorm(24))]
    model = sentence_transformers.SentenceTransformer(modules=[*modules, models.Normalize()], device="cpu")
    model.save(str(folder), create_model_card=False)
    np.savez(folder.with_suffix(".npz"), vectors=model.encode(TEXTS))


def save_florence(folder):
    text = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "vocab_size": 100, "model_type": "bart"}
    text |= {"encoder_layers": 1, "decoder_layers": 1, "encoder_attention_heads": 2, "decoder_attention_heads": 2}
    vision = {"embed_dim": [16, 16, 32, 32], "num_heads": [1, 1, 2, 2], "num_groups": [1, 1, 2, 2], "depths": [1] * 4}
    settings = {"text_config": text, "vision_config": {**vision, "projection_dim": 32}, "image_token_id": 99}
    model = small("Florence2ForConditionalGeneration", settings)
    model.save_pretrained(folder)
    pixels = torch.randn(1, 3, 96, 96)
    features = model.get_image_features(pixels)
    np.savez(folder.with_suffix(".npz"), pixels=pixels, features=getattr(features, "pooler_output", features))


def save_vision(folder):
    model = small("ViTForImageClassification", {"image_size": 32, "num_labels": 5, **LAYERS})
    model.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    pixels = torch.randn(3, 3, 32, 32)
    np.savez(folder.with_suffix(".npz"), pixels=pixels, logits=model(pixels).logits)


def save_pipeline(folder):
    words = folder.with_suffix(".words")
    words.mkdir()
    tokens = [*"abcot", *(f"{letter}</w>" for letter in "abcot"), "<|startoftext|>", "<|endoftext|>"]
    (words / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (words / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizer.from_pretrained(words, model_max_length=16)
    encoder = small("CLIPTextModel", SIZES | {"bos_token_id": 10, "eos_token_id": 11})
    blocks = {"down_block_types": ["CrossAttnDownBlock2D"], "up_block_types": ["CrossAttnUpBlock2D"]}
    unet = diffusers.UNet2DConditionModel(
        8, block_out_channels=[32], layers_per_block=1, cross_attention_dim=32, **blocks
    )
    scheduler = diffusers.DDIMScheduler(steps_offset=1, clip_sample=False)
    vae = diffusers.AutoencoderKL(block_out_channels=[32])
    parts = vae, encoder, tokenizer, unet, scheduler
    diffusers.StableDiffusionPipeline(*parts, None, None, requires_safety_checker=False).save_pretrained(folder)
    ids, latents = tokenizer("a boat", padding="max_length", return_tensors="pt").input_ids, torch.randn(1, 4, 6, 10)
    noise = unet(latents, 500, encoder(ids).last_hidden_state).sample
    np.savez(folder.with_suffix(".npz"), ids=ids, latents=latents, picture=vae.decode(noise).sample)


if __name__ == "__main__":
    root = Path(sys.argv[1])
    with torch.no_grad():
        for each in MODELS:
            save_model(each, root / each)
        for each in SENTENCE_MODELS:
            save_sentence_model(each, root / each)
        save_florence(root / "florence")
        save_vision(root / "vision")
        save_pipeline(root / "pipeline")
