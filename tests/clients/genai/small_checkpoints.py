"""Small random checkpoints, saved by transformers, and a Phi-3.5-vision made of its CLIP and Phi-3 classes."""

import copy
import json
from pathlib import Path

import tokenizers
import torch
import transformers
from safetensors.torch import save_file

VOCABULARY = 320
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}


def long_rope(pairs):
    factors = {"short_factor": [1 + i / 9 for i in range(pairs)], "long_factor": [2.0 + i for i in range(pairs)]}
    return {"rope_type": "longrope", "rope_theta": 10000.0, **factors}


def randomized(model):
    """Far from the usual start, in which biases are zero, gains are one and attention is even."""
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        is_gain = parameter.ndim == 1 and name.endswith("weight")
        parameter.data.normal_(1 if is_gain else 0, 0.2 if parameter.ndim == 1 else parameter[0].numel() ** -0.5)
    return model.eval()


def decoder(family, **settings):
    config = getattr(transformers, f"{family}Config")(**copy.deepcopy({**SIZES, **settings}))
    return randomized(transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager"))


def save_tokenizer(folder):
    special = ["<pad>", "<s>", "</s>", "<|user|>", "<|end|>", "<|assistant|>"]
    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    words = special + letters + ["th", "the"]
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({word: i for i, word in enumerate(words)}, [("t", "h"), ("th", "e")])
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(special)
    tokenizer.save(str(Path(folder, "tokenizer.json")))
    roles = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>", "unk_token": "<pad>"}
    Path(folder, "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "GPT2Tokenizer", **roles}))


class Phi3Vision(torch.nn.Module):
    WIDTH = 32

    def __init__(self):
        super().__init__()
        self.text = decoder(
            "Phi3", max_position_embeddings=8192, original_max_position_embeddings=1024, rope_parameters=long_rope(8)
        )
        sizes = {"hidden_size": self.WIDTH, "intermediate_size": 64, "num_hidden_layers": 3, "num_attention_heads": 16}
        self.clip = transformers.CLIPVisionModel(transformers.CLIPVisionConfig(**sizes, image_size=336, patch_size=14))
        layers = torch.nn.Linear(4 * self.WIDTH, 64), torch.nn.GELU(), torch.nn.Linear(64, 64)
        self.img_projection = torch.nn.Sequential(*layers)
        self.glb_GN = torch.nn.Parameter(torch.zeros(1, 1, 4 * self.WIDTH))
        self.sub_GN = torch.nn.Parameter(torch.zeros(1, 1, 1, 4 * self.WIDTH))
        randomized(self)

    def view(self, crops, rows, columns):
        """Crops of 12 by 12 as one picture, line by line, with a separator after each line."""
        picture = torch.cat([torch.cat(list(crops[r * columns : (r + 1) * columns]), dim=1) for r in range(rows)])
        return torch.cat([picture, self.sub_GN[0].expand(len(picture), 1, -1)], dim=1).flatten(0, 1)

    def image_features(self, pixel_values, image_sizes):
        tokens = []
        for pixels, (height, width) in zip(pixel_values, image_sizes.tolist(), strict=True):
            grid = self.clip(pixels, output_hidden_states=True).hidden_states[-2][:, 1:].unflatten(1, (24, 24))
            merged = torch.cat([grid[:, row::2, column::2] for row in (0, 1) for column in (0, 1)], dim=-1)
            tokens += [self.view(merged[1:], height // 336, width // 336), self.glb_GN[0], self.view(merged[:1], 1, 1)]
        return self.img_projection(torch.cat(tokens))

    def embed(self, ids, features):
        embedded = self.text.model.embed_tokens(ids.clamp(min=0))
        embedded[ids < 0] = features
        return embedded

    def save(self, folder):
        self.text.config.save_pretrained(folder)
        config = json.loads(Path(folder, "config.json").read_text())
        rope = config.pop("rope_parameters")
        config.update(
            architectures=["Phi3VForCausalLM"],
            model_type="phi3_v",
            rope_theta=rope["rope_theta"],
            rope_scaling={"type": "su", "short_factor": rope["short_factor"], "long_factor": rope["long_factor"]},
            sliding_window=262144,
            embd_layer={
                "embedding_cls": "image",
                "hd_transform_order": "sub_glb",
                "projection_cls": "mlp",
                "use_hd_transform": True,
                "with_learnable_separator": True,
            },
            img_processor={
                "image_dim_out": self.WIDTH,
                "model_name": "openai/clip-vit-large-patch14-336",
                "name": "clip_vision_model",
                "num_img_tokens": 144,
            },
        )
        Path(folder, "config.json").write_text(json.dumps(config))
        tensors = {}
        for name, tensor in self.state_dict().items():
            owner, _, rest = name.partition(".")
            if owner == "clip":
                name = "img_processor.vision_model." + rest.removeprefix("vision_model.")
            tensors[rest if owner == "text" else f"model.vision_embed_tokens.{name}"] = tensor
        tensors["model.vision_embed_tokens.wte.weight"] = tensors["model.embed_tokens.weight"].clone()
        save_file(tensors, Path(folder, "model.safetensors"))
        save_tokenizer(folder)
