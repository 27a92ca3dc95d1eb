"""GGUF files and MXFP4 checkpoints, against PyTorch with the weights that their own tools dequantize."""

import argparse
import io
import json
from pathlib import Path

import gguf
import numpy as np
import onnx
import onnxruntime_genai as genai
import onnxsmith
import pytest
import sentencepiece
import tokenizers
import torch
from gguf import GGMLQuantizationType as Type
from gguf_files import save
from safetensors.torch import save_file
from saved_families import EXPERTS, GEMMA3, GRANITE, IDS, MINISTRAL3, WINDOW, YARN, model_of
from small_checkpoints import decoder, long_rope
from test_families import logits_in_steps
from test_genai import without_gradients  # noqa: F401
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

LLAMA3 = {**YARN, "rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LONG = {"original_max_position_embeddings": 64, "rope_parameters": long_rope(4), "partial_rotary_factor": 0.5}
GEMMA = {"head_dim": 32, "query_pre_attn_scalar": 32, **WINDOW}
FAMILIES = {
    "llama3": ("Llama", {"rope_scaling": LLAMA3, "attention_bias": True, "mlp_bias": True}),
    "llama-tied": ("Llama", {"rope_theta": 300.0, "head_dim": 32, "tie_word_embeddings": True}),
    "qwen2": ("Qwen2", {"rope_scaling": YARN}),
    "qwen3": ("Qwen3", {"head_dim": 32}),
    "phi3": ("Phi3", {**LONG, **WINDOW}),
    "phi": ("Phi", {"partial_rotary_factor": 0.25, "layer_norm_eps": 0.01}),
    "gemma": ("Gemma", {"head_dim": 32}),
    "gemma2": ("Gemma2", {**GEMMA, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}),
    "gemma3": ("Gemma3Text", {**GEMMA3, **GEMMA, "sliding_window_pattern": 2}),
    "granite": ("Granite", {**GRANITE, "tie_word_embeddings": True}),
    "smollm3": ("SmolLM3", {"no_rope_layer_interval": 2}),
    "olmo2": ("Olmo2", {}),
    "ernie": ("Ernie4_5", {"head_dim": 32}),
    "ministral3": ("Ministral3", {"head_dim": 16, "rope_scaling": {**MINISTRAL3["rope_scaling"], "mscale": 1.0}}),
    "mixtral": ("Mixtral", {"num_local_experts": 3}),
    "qwen3-moe": ("Qwen3Moe", {**EXPERTS, "norm_topk_prob": True}),
    "gpt-oss": ("GptOss", {"head_dim": 16, "num_local_experts": 3, "num_experts_per_tok": 2, **WINDOW}),
}
WIDE = {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 1}


def model_for(name):
    family, settings = FAMILIES[name]
    model = decoder(family, **settings)
    for parameter in model.parameters():
        if parameter.ndim == 3:
            parameter.data.normal_(0, 0.1)
    return model


def imported(source="m.gguf", **options):
    """Without the rounding of inputs, only that of weights can change the logits."""
    if not options.get("precision", "").startswith("fp"):
        options.setdefault("accuracy_level", 1)
    done = onnxsmith.import_checkpoint(source, "out", **{"verify": False, **options})
    return done, done.report["components"]["decoder"].get("quantization")


def error_against(model):
    return np.abs(logits_in_steps("out") - model(input_ids=torch.tensor(IDS)).logits.numpy()).max()


def stored_matrices():
    """The levels and the scales of each quantized matrix, by row."""
    graph = onnx.load("out/model.onnx").graph
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return {
        name.rsplit("_Q", 1)[0]: (int(name[-1]), array.reshape(len(array), -1), arrays[name[:-3] + "_scales"])
        for name, array in arrays.items()
        if name.endswith(("_Q4", "_Q8"))
    }


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_keeps_its_blocks_and_matches_pytorch(name):
    model = model_for(name)
    save(model, "m.gguf", lambda tensor: Type.Q8_0 if "attn_v" in tensor or "embd" in tensor else Type.Q4_0)
    done, quantization = imported()
    assert not [warning for warning in done.warnings if "config.json" in warning and "tokenizer" not in warning]
    assert set(quantization["kept"]) == {"Q4_0", "Q8_0"}
    assert sum(quantization["kept"].values()) == sum(quantization["matrices"].values())
    assert error_against(model) < 1e-4


@pytest.mark.parametrize("options", [{}, {"target": "cuda"}, {"precision": "int8"}, {"asymmetric": True}])
def test_levels_and_scales_are_those_of_the_file(options):
    model = decoder("Qwen2", tie_word_embeddings=True)
    save(model, "m.gguf", lambda tensor: Type.Q8_0 if "attn_v" in tensor or "embd" in tensor else Type.Q4_0)
    done, _ = imported(**options, verify=True, accuracy_level=4)
    assert done.verified
    tensors = {tensor.name: tensor.data for tensor in gguf.GGUFReader("m.gguf").tensors}
    stored = stored_matrices()
    for own, names, bits in [
        ("model.embed_tokens.weight", ["token_embd"], 8),
        ("model.layers.1.self_attn.qkv_proj.weight_0", ["blk.1.attn_q", "blk.1.attn_k"], 4),
        ("model.layers.1.self_attn.qkv_proj.weight_1", ["blk.1.attn_v"], 8),
        ("model.layers.0.mlp.down_proj.weight", ["blk.0.ffn_down"], 4),
    ]:
        blocks = np.concatenate([tensors[f"{name}.weight"] for name in names]).reshape(-1, 2 + 4 * bits)
        assert stored[own][0] == bits
        packed, scales = stored[own][1].reshape(len(blocks), -1), stored[own][2].ravel()
        np.testing.assert_array_equal(scales, blocks[:, :2].copy().view(np.float16).ravel())
        if bits == 8:
            np.testing.assert_array_equal(packed, blocks[:, 2:] ^ 128)
        else:
            levels = np.stack([packed & 15, packed >> 4], axis=2).reshape(len(blocks), 32)
            np.testing.assert_array_equal(levels[:, :16] | levels[:, 16:] << 4, blocks[:, 2:])
    assert len(stored) == 1 + 2 * 6


@pytest.mark.parametrize("family", ["Qwen3Moe", "GptOss"])
def test_experts_keep_their_blocks_in_one_kernel(family):
    sizes = {"num_local_experts": 17, "intermediate_size": 64, "moe_intermediate_size": 64, "norm_topk_prob": True}
    model = decoder(family, head_dim=16, num_experts_per_tok=2, num_hidden_layers=1, **sizes)
    for matrix in model.model.layers[0].mlp.experts.parameters():
        matrix.normal_(0, 0.1)
    save(model, "m.gguf", lambda _: Type.Q4_0)
    done, quantization = imported(verify=True)
    assert done.verified
    assert quantization["kept"] == {"Q4_0": 4 + 2 * 17}
    assert "QMoE" in [node.op_type for node in onnx.load("out/model.onnx").graph.node]
    assert error_against(model) < 1e-4


NAMES = "F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4"


@pytest.mark.parametrize("kind", NAMES.split())
def test_each_type_is_dequantized_as_by_llama_cpp(kind):
    model = decoder("Llama", **WIDE)
    save(model, "m.gguf", lambda _: Type[kind])
    imported(precision="fp32")
    graph = onnx.load("out/model.onnx").graph
    (table,) = [tensor for tensor in graph.initializer if tensor.name == "model.embed_tokens.weight"]
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(table), model.model.embed_tokens.weight)
    assert error_against(model) < 1e-4


@pytest.mark.parametrize("kind", ["Q5_0", "IQ4_NL", "IQ4_XS", "MXFP4"])
def test_int8_holds_the_levels_of_other_symmetric_types(kind):
    model = decoder("Llama", **WIDE)
    save(model, "m.gguf", lambda _: Type[kind])
    assert imported(precision="int8")[1]["kept"] == {kind: 7}
    assert error_against(model) < 1e-4


@pytest.mark.parametrize(
    ("options", "matrices", "warns"),
    [
        ({}, {"int4": 5, "int8": 3}, True),
        ({"precision": "int4"}, {"int4": 7}, True),
        ({"precision": "int8"}, {"int8": 7}, False),
    ],
)
def test_other_types_are_quantized_again_with_bits_to_suit(options, matrices, warns):
    model = decoder("Llama", **WIDE)
    special = {"blk.0.attn_v.weight": Type.Q6_K, "blk.0.ffn_down.weight": Type.Q5_K, "output.weight": Type.F16}
    save(model, "m.gguf", lambda tensor: special.get(tensor, Type.Q4_K))
    done, quantization = imported(**options, verify=True)
    assert done.verified
    assert quantization["matrices"] == matrices
    assert quantization["rounded_again"]["Q5_K"] == 1
    assert any("rounded a second time" in warning for warning in done.warnings) == warns
    assert warns or error_against(model) < 0.1


def test_another_block_size_and_int4_for_q8_0_are_obeyed():
    save(decoder("Llama", **WIDE), "m.gguf", lambda tensor: Type.Q8_0 if "ffn" in tensor else Type.Q4_0)
    assert imported(precision="int4")[1]["rounded_again"] == {"Q8_0": 3}
    assert imported(block_size=64, overwrite=True)[1]["rounded_again"] == {"Q4_0": 4, "Q8_0": 3}


def test_calibration_and_the_error_budget_leave_kept_blocks_alone():
    model = decoder("Llama")
    save(model, "m.gguf", lambda tensor: Type.Q4_1 if "ffn_down" in tensor else Type.Q4_0)
    np.savez("data.npz", input_ids=IDS)
    done, quantization = imported(data="data.npz", verify=True, accuracy_level=4, max_error=1e-3)
    assert done.verified
    assert quantization["kept"] == {"Q4_0": 10}
    assert quantization["matrices"] == {"int4": 10}
    assert error_against(model) < 0.02


def test_a_factor_that_keeps_fp16_in_range_goes_into_the_scales():
    model = decoder("Llama")
    model.model.layers[0].mlp.up_proj.weight *= 300
    model.model.layers[0].mlp.down_proj.weight *= 300
    save(model, "m.gguf", lambda _: Type.Q4_0)
    done, quantization = imported(target="cuda", verify=True)
    assert done.verified
    assert done.report["components"]["decoder"]["fp16"]["rescaled"]
    assert quantization["rounded_again"] == {}
    assert set(quantization["matrices"]) == {"int4"}


@pytest.mark.parametrize("part", [1, 3])
def test_any_part_of_a_split_model_stands_for_all(part):
    model = decoder("Llama")
    save(model, "m.gguf", lambda _: Type.Q4_0, split_max_tensors=8)
    imported(f"m-0000{part}-of-00003.gguf")
    assert error_against(model) < 1e-4
    Path("m-00002-of-00003.gguf").unlink()
    with pytest.raises(onnxsmith.InputError, match=r"m-00002-of-00003\.gguf: this part of the model is missing"):
        imported(f"m-0000{part}-of-00003.gguf", overwrite=True)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"llama.attention.max_alibi_bias": 8.0},
            r"'llama\.attention\.max_alibi_bias' is 8\.0, but onnxsmith does not",
        ),
        ({"llama.attention.causal": False}, "implements only true"),
        ({"llama.rope.dimension_count": 8}, "implements only 16"),
        ({"llama.attention.head_count_kv": [2, 4]}, "head_count_kv' is .2.0,4.0., but it must be an integer"),
        ({"llama.block_count": 1}, r"no place for the tensor 'blk\.1\."),
        ({"llama.feed_forward_length": 32}, "is 96x64, but"),
        ({"general.type": "adapter"}, "takes the file of a language model"),
    ],
)
def test_what_would_change_the_model_is_refused(keys, message):
    save(decoder("Llama"), "m.gguf", keys=keys)
    with pytest.raises(onnxsmith.InputError, match=rf"m\.gguf: .*{message}"):
        imported()
    assert [path.name for path in Path().iterdir()] == ["m.gguf"]


def test_a_file_that_is_cut_short_or_has_an_infinite_scale_is_refused():
    save(decoder("Llama"), "m.gguf", lambda _: Type.Q4_0)
    whole = Path("m.gguf").read_bytes()
    Path("cut.gguf").write_bytes(whole[:-100])
    with pytest.raises(onnxsmith.InputError, match=r"cut\.gguf: the file ends before the tensor .* download it again"):
        imported("cut.gguf")
    Path("m.gguf").write_bytes(whole[:-18] + np.float16("inf").tobytes() + whole[-16:])
    with pytest.raises(onnxsmith.InputError, match="has a block whose scale is inf"):
        imported()


TEXTS = [
    "Hello world, it's 20271 o'clock!",
    "  two  spaces\n\n\tand        more ",
    "naïve 日本語 🙂",
    "<|user|>the other\n<|end|>\n",
]
CHAT = "{% for m in messages %}<|{{ m['role'] }}|>{{ m['content'] }}<|end|>{% endfor %}"
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def with_vocabulary(**keys):
    """The tokenizers of the package, in onnxruntime-genai and in Hugging Face's library."""
    keys = {f"tokenizer.ggml.{key}": value for key, value in keys.items()} | {"tokenizer.chat_template": CHAT}
    save(decoder("Llama", vocab_size=len(keys["tokenizer.ggml.tokens"])), "m.gguf", keys=keys)
    assert imported()[0].warnings == []
    return genai.Tokenizer(genai.Model("out")), tokenizers.Tokenizer.from_file("out/tokenizer.json")


@pytest.mark.parametrize("name", ["gpt-2", "smollm", "qwen2", "llama-bpe"])
def test_a_vocabulary_of_bytes_gives_the_original_ids(name):
    steps = tokenizers.pre_tokenizers
    first = {"gpt-2": [], "smollm": [steps.Digits(individual_digits=True)]}.get(name)
    cut = steps.Split(tokenizers.Regex(WORDS % ("" if name == "qwen2" else "{1,3}")), "isolated")
    original = tokenizers.Tokenizer(tokenizers.models.BPE())
    original.pre_tokenizer = steps.ByteLevel(add_prefix_space=False, use_regex=False)
    # Without words in training, there are merges across every boundary that a rule may draw.
    special = ["<s>", "</s>", "<|user|>", "<|end|>"]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=330, special_tokens=special, initial_alphabet=steps.ByteLevel.alphabet()
    )
    original.train_from_iterator([*TEXTS[:3], "20 27 202 71", "it's", "e ", "  ", "\n\n"] * 2, trainer)
    last = steps.ByteLevel(add_prefix_space=False, use_regex=first is not None)
    original.pre_tokenizer = steps.Sequence([*([cut] if first is None else first), last])
    tokens = [original.id_to_token(i) for i in range(original.get_vocab_size())]
    merges = [" ".join(pair) for pair in json.loads(original.to_str())["model"]["merges"]]
    types = [3 if token in special else 1 for token in tokens]
    ours, library = with_vocabulary(
        model="gpt2", pre=name, tokens=tokens, token_type=types, merges=merges, bos_token_id=0, eos_token_id=1
    )
    original.decoder = tokenizers.decoders.ByteLevel()
    original.save("out/tokenizer.json")
    theirs = genai.Tokenizer(genai.Model("out"))
    for text in TEXTS:
        ids = original.encode(text).ids
        assert library.encode(text).ids == ([0] if name == "llama-bpe" else []) + ids
        assert list(ours.encode(text)) == list(theirs.encode(text))
    assert ours.decode(ours.encode(TEXTS[2])) == TEXTS[2]
    assert ours.apply_chat_template(json.dumps([{"role": "user", "content": "Hi"}])) == "<|user|>Hi<|end|>"
    assert json.loads(Path("out/genai_config.json").read_text())["model"]["eos_token_id"] == [1, 3]


@pytest.mark.parametrize("adds_space", [True, False])
def test_sentencepiece_gives_the_original_ids(adds_space):
    """As Llama 2 has it, and as Gemma does."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(Path(argparse.__file__).read_text().splitlines()),
        model_writer=model,
        model_type="bpe",
        vocab_size=600,
        byte_fallback=True,
        split_digits=True,
        add_dummy_prefix=adds_space,
        user_defined_symbols=[] if adds_space else ["\n", "\n\n", "\t", *("▁" * count for count in range(2, 12))],
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    original = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    tokens = [original.id_to_piece(i) for i in range(len(original))]
    types = [2, 3, 3] + [6 if original.is_byte(i) else 1 if original.get_score(i) else 4 for i in range(3, len(tokens))]
    types[len(types) - 1 - types[::-1].index(4)] = 1  # the best of the learnt pieces has a score of 0 too
    tokens = [token.replace("▁", " ") if kind == 4 else token for token, kind in zip(tokens, types, strict=True)]
    scores = [original.get_score(i) for i in range(len(tokens))]
    ours, library = with_vocabulary(
        model="llama", tokens=tokens, token_type=types, scores=scores, add_space_prefix=adds_space
    )
    for text in TEXTS:
        assert library.encode(text).ids == [1, *original.encode(text)]
        assert list(ours.encode(text)) == original.encode(text)
    assert library.decode(library.encode(TEXTS[2]).ids) == TEXTS[2]
    assert ours.decode(ours.encode(TEXTS[2])).removeprefix(" ") == TEXTS[2]


def test_a_tokenizer_of_another_kind_is_left_out():
    keys = {"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "poro-chat", "tokenizer.ggml.tokens": ["a", "b"]}
    save(decoder("Llama"), "m.gguf", keys=keys)
    assert any("'poro-chat', which is not known" in warning for warning in imported()[0].warnings)
    assert not Path("out/tokenizer.json").exists()


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_gpt_oss_may_have_its_experts_in_mxfp4(precision):
    model = model_of("gpt-oss")
    model.config.quantization_config = {"quant_method": "mxfp4", "modules_to_not_convert": ["lm_head"]}
    model.config.save_pretrained("checkpoint")
    tensors = model.state_dict()
    for name in [name for name in tensors if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, inputs, outputs = (matrix := tensors.pop(name)).shape
        blocks = tensors[f"{name}_blocks"] = torch.randint(256, (experts, outputs, inputs // 32, 16), dtype=torch.uint8)
        scales = tensors[f"{name}_scales"] = torch.randint(120, 124, blocks.shape[:3], dtype=torch.uint8)
        matrix.copy_(convert_moe_packed_tensors(blocks, scales, dtype=torch.float32))
    save_file(tensors, "checkpoint/model.safetensors")
    options = {"include": ["*experts*"]} if precision == "int8" else {}
    _, quantization = imported("checkpoint", precision=precision, **options)
    assert precision == "fp32" or quantization["kept"] == {"MXFP4": 24}
    assert error_against(model) < 1e-4
