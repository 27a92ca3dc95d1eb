"""Florence-2's decoder, a BART, with its cache as plain tensors.

It calls the layers' modules itself, since each kind of code has its own cache and none has one of a fixed size.
The result is checked against the model's own decoder.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from onnxsmith._export.tracing import Tensors

KINDS = ("key", "value")


def bias_of(is_hidden: Any) -> Any:
    return torch.where(is_hidden, torch.finfo(torch.float32).min, 0.0)


def in_heads(attention: Any, states: Any) -> Any:
    return states.view(states.shape[0], states.shape[1], attention.num_heads, attention.head_dim).transpose(1, 2)


def project(attention: Any, states: Any) -> list[Any]:
    return [in_heads(attention, each(states)) for each in (attention.k_proj, attention.v_proj)]


def attend(attention: Any, states: Any, key: Any, value: Any, bias: Any) -> Any:
    scores = in_heads(attention, attention.q_proj(states) * attention.scaling) @ key.transpose(2, 3)
    weights = (scores if bias is None else scores + bias).softmax(-1)
    return attention.out_proj((weights @ value).transpose(1, 2).reshape(states.shape))


def as_past(present: Tensors) -> dict[str, Any]:
    return {name.replace("present.", "past_key_values."): each for name, each in present.items() if name != "logits"}


@dataclass
class Decoder:
    """Inputs are named and ordered as in the ONNX models of Florence-2 on the hub."""

    module: Any
    head: Callable[[Any], Any]

    def own_logits(self, encoder_attention_mask: Any, encoder_hidden_states: Any, inputs_embeds: Any) -> Any:
        states = self.module(
            inputs_embeds=inputs_embeds,
            encoder_hidden_states=encoder_hidden_states,
            encoder_attention_mask=encoder_attention_mask,
            use_cache=False,
        )
        return self.head(states[0])

    def cross_attention_cache(self, encoder_hidden_states: Any) -> Tensors:
        return {
            f"present.{number}.encoder.{kind}": each
            for number, layer in enumerate(self.module.layers)
            for kind, each in zip(KINDS, project(layer.encoder_attn, encoder_hidden_states), strict=True)
        }

    def decoder(self, encoder_attention_mask: Any, encoder_hidden_states: Any, inputs_embeds: Any) -> Tensors:
        cross = self.cross_attention_cache(encoder_hidden_states)
        positions = torch.arange(inputs_embeds.shape[1])
        causal = bias_of(positions[:, None] < positions)
        outputs = {**self.run(encoder_attention_mask, inputs_embeds, positions, causal, as_past(cross)), **cross}
        layers = range(len(self.module.layers))
        order = [f"present.{i}.{side}.{kind}" for i in layers for side in ("decoder", "encoder") for kind in KINDS]
        return {name: outputs[name] for name in ["logits", *order]}

    def decoder_with_past(self, encoder_attention_mask: Any, inputs_embeds: Any, **past: Any) -> Tensors:
        position = torch.arange(1) + past["past_key_values.0.decoder.key"].shape[2]
        return self.run(encoder_attention_mask, inputs_embeds, position, None, past)

    def decoder_with_fixed_cache(
        self, encoder_attention_mask: Any, inputs_embeds: Any, position_ids: Any, **past: Any
    ) -> Tensors:
        """Reads the slots before the position, and gives only the new key and value, which the caller stores there."""
        slots = torch.arange(past["past_key_values.0.decoder.key"].shape[2])
        # The token's own key follows the slots.
        bias = torch.nn.functional.pad(bias_of(slots >= position_ids), (0, 1))[:, None, None]
        return self.run(encoder_attention_mask, inputs_embeds, position_ids, bias, past, grows=False)

    def run(self, mask: Any, embeds: Any, positions: Any, bias: Any, past: Tensors, grows: bool = True) -> Tensors:
        table = self.module.embed_positions
        states = self.module.layernorm_embedding(embeds + table.weight[table.offset :][positions])
        padding = bias_of(mask == 0)[:, None, None]
        present = {}
        for number, layer in enumerate(self.module.layers):
            seen = []
            for kind, new in zip(KINDS, project(layer.self_attn, states), strict=True):
                earlier = past.get(f"past_key_values.{number}.decoder.{kind}")
                seen.append(new if earlier is None else torch.cat([earlier, new], 2))
                present[f"present.{number}.decoder.{kind}"] = seen[-1] if grows else new
            states = layer.self_attn_layer_norm(states + attend(layer.self_attn, states, seen[0], seen[1], bias))
            key, value = (past[f"past_key_values.{number}.encoder.{kind}"] for kind in KINDS)
            states = layer.encoder_attn_layer_norm(states + attend(layer.encoder_attn, states, key, value, padding))
            states = layer.final_layer_norm(states + layer.fc2(layer.activation_fn(layer.fc1(states))))
        return {"logits": self.head(states), **present}
