"""What needs no PyTorch. tests/clients/genai compares with it, in onnxruntime-genai."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import execute, report, run
from text_models import WORDS, save_tokenizer

CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "vocab_size": 50,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 64,
    "eos_token_id": 2,
}
QUERY = "model.layers.0.self_attn.q_proj.weight"
LONG_ROPE = {"type": "longrope", "short_factor": [1] * 8, "long_factor": [3] * 8, "original_max_position_embeddings": 8}


def save_tensors(tensors, path):
    header, end = {}, 0
    for name, tensor in tensors.items():
        dtype = {"float32": "F32", "float16": "F16", "int8": "I8"}[tensor.dtype.name]
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": [end, end := end + tensor.nbytes]}
    encoded = json.dumps(header).encode()
    Path(path).write_bytes(
        len(encoded).to_bytes(8, "little") + encoded + b"".join(t.tobytes() for t in tensors.values())
    )


def llama_weights():
    layer = {"input_layernorm": (64,), "post_attention_layernorm": (64,), "mlp.down_proj": (64, 96)}
    layer |= {f"self_attn.{name}_proj": (64 if name in "qo" else 32, 64) for name in "qkvo"}
    layer |= {"mlp.gate_proj": (96, 64), "mlp.up_proj": (96, 64)}
    shapes = {f"model.layers.{i}.{name}": shape for i in range(2) for name, shape in layer.items()}
    shapes |= {"model.embed_tokens": (50, 64), "model.norm": (64,), "lm_head": (50, 64)}
    random = np.random.default_rng(0)
    return {
        f"{name}.weight": random.normal(len(shape) == 1, 0.1, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def checkpoint(tensors=None, folder="checkpoint", **config):
    """None in `tensors` leaves one out."""
    Path(folder).mkdir()
    Path(folder, "config.json").write_text(json.dumps(CONFIG | config))
    weights = llama_weights() | (tensors or {})
    save_tensors({name: each for name, each in weights.items() if each is not None}, Path(folder, "model.safetensors"))
    return folder


def gated(h, gate, up, down):
    return (h @ gate / (1 + np.exp(-h @ gate)) * (h @ up)) @ down


def llama_logits(weights, ids, feed_forward=None):
    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weights[f"{name}.weight"]

    def heads(x):
        return x.reshape(len(ids), -1, 16).swapaxes(0, 1)

    def rotated(x):
        turned = (x[..., :8] + 1j * x[..., 8:]) * np.exp(1j * np.outer(range(len(ids)), 10000 ** (-np.arange(8) / 8)))
        return np.concatenate([turned.real, turned.imag], -1)

    x = weights["model.embed_tokens.weight"][ids].astype(np.float64)
    for layer in ("model.layers.0", "model.layers.1"):
        w = {name.split(".")[-2]: tensor.T for name, tensor in weights.items() if name.startswith(layer)}
        q, k, v = (heads(norm(x, f"{layer}.input_layernorm") @ w[f"{name}_proj"]) for name in "qkv")
        scores = np.tril(np.exp(rotated(q) @ rotated(k).repeat(2, 0).swapaxes(1, 2) / 4))
        x = x + (scores / scores.sum(-1, keepdims=True) @ v.repeat(2, 0)).swapaxes(0, 1).reshape(-1, 64) @ w["o_proj"]
        h = norm(x, f"{layer}.post_attention_layernorm")
        x = x + (feed_forward(h, layer) if feed_forward else gated(h, w["gate_proj"], w["up_proj"], w["down_proj"]))
    return norm(x, "model.norm") @ weights["lm_head.weight"].T


def prefill(path, ids):
    cache = {
        f"past_key_values.{i}.{kind}": np.zeros((1, 2, 0, 16), np.float32)
        for i in range(2)
        for kind in ("key", "value")
    }
    return execute(path, input_ids=np.array([ids]), attention_mask=np.ones((1, len(ids)), np.int64), **cache)["logits"][
        0
    ]


@pytest.mark.parametrize("provider", ["cpu", "cuda"])
def test_logits_follow_the_definition(provider):
    done = onnxsmith.import_checkpoint(checkpoint(), "out", target=provider, precision="fp32", weights="float")
    assert done.verified
    np.testing.assert_allclose(
        prefill("out/model.onnx", [3, 1, 4, 49]), llama_logits(llama_weights(), [3, 1, 4, 49]), atol=1e-5
    )
    # CUDA has no GroupQueryAttention in fp32.
    search = json.loads(Path("out/genai_config.json").read_text())["search"]
    assert search["past_present_share_buffer"] == (provider == "cpu")


def test_a_lora_is_merged_and_unties_the_head():
    random = np.random.default_rng(1)
    down, up = random.standard_normal((3, 64), np.float32) / 9, random.standard_normal((50, 3), np.float32) / 9
    Path("adapter").mkdir()
    Path("adapter/adapter_config.json").write_text('{"peft_type": "LORA", "r": 3, "lora_alpha": 6}')
    pair = {"base_model.model.lm_head.lora_A.weight": down, "base_model.model.lm_head.lora_B.weight": up}
    save_tensors(pair, "adapter/adapter_model.safetensors")
    folder = checkpoint({"lm_head.weight": None}, tie_word_embeddings=True)
    onnxsmith.import_checkpoint(folder, "out", lora="adapter", weights="float")
    weights = llama_weights()
    weights["lm_head.weight"] = weights["model.embed_tokens.weight"] + 2 * up @ down
    np.testing.assert_allclose(prefill("out/model.onnx", [7, 8]), llama_logits(weights, [7, 8]), atol=1e-5)
    Path("adapter/adapter_config.json").write_text('{"peft_type": "LORA", "use_dora": true}')
    assert "'use_dora' is true" in run("import", folder, "-o", "other", "--lora", "adapter", status=2).stderr


@pytest.mark.parametrize("flags", ["-e cuda", "-e dml", "-e cuda --enable_cuda_graph", "-e cpu -p fp16 --weights int8"])
@pytest.mark.parametrize("scaling", [None, LONG_ROPE])
def test_gpu_packages_are_checked_and_keep_to_the_kernels(flags, scaling):
    done = report("import", "-i", checkpoint(rope_scaling=scaling), "-o", "out", "-c", "cache", *flags.split())
    assert done["verified"]
    graph = onnx.load("out/model.onnx", load_external_data=False).graph
    attention = [node for node in graph.node if node.op_type == "GroupQueryAttention"]
    assert [node.input[3] for node in attention] == ["past_key_values.0.key", "past_key_values.1.key"]
    assert {each.type.tensor_type.elem_type for each in graph.output} == {onnx.TensorProto.FLOAT16}
    assert "If" not in {node.op_type for node in graph.node}
    if "dml" in flags:
        assert all(node.input[1] and len(node.input) == 7 for node in attention)
    decoder = json.loads(Path("out/genai_config.json").read_text())["model"]["decoder"]
    assert ("position_ids" in decoder["inputs"]) == ("position_ids" in [each.name for each in graph.input])


@pytest.mark.parametrize("flags", ["-p fp32", "-p int4", "-e cuda", "-e dml"])
def test_a_pruned_head_gives_logits_for_one_position(flags):
    done = report("import", "-i", checkpoint(), "-o", "out", "--extra_options", "prune_lm_head=true", *flags.split())
    assert done["verified"]
    logits = onnx.load("out/model.onnx", load_external_data=False).graph.output[0]
    assert logits.type.tensor_type.shape.dim[1].dim_value == 1


def test_a_tied_table_is_stored_once():
    folder = checkpoint({"lm_head.weight": None}, tie_word_embeddings=True)
    for weights in ("int4", "float"):
        onnxsmith.import_checkpoint(folder, weights, weights=weights)
        graph = onnx.load(f"{weights}/model.onnx").graph
        assert sum(50 in tensor.dims and "scales" not in tensor.name for tensor in graph.initializer) == 1


def test_the_builders_extra_options_apply():
    options = "exclude_embeds=true include_hidden_states=1 filename=text.onnx num_hidden_layers=1 int4_block_size=64"
    options += " is_symmetric=false nodes_to_exclude=/lm_head/MatMul accuracy_level=2 algo_config=rtn"
    done = report("import", "-i", checkpoint(), "-o", "out", "-p", "int4", "--extra_options", *options.split())
    settings = done["components"]["decoder"]["quantization"]
    assert [settings[key] for key in ("method", "block_size", "symmetric", "accuracy_level")] == ["rtn", 64, False, 2]
    model = onnxsmith.inspect("out/text.onnx")
    assert model.inputs[0].name == "inputs_embeds"
    assert [each.name for each in model.outputs] == ["logits", "hidden_states", "present.0.key", "present.0.value"]
    assert model.operators["MatMul"] == 1
    run("import", "checkpoint", "-o", "bare", "--extra_options", "config_only=true")
    assert [file.name for file in Path("bare").iterdir()] == ["genai_config.json"]


def test_an_adapter_may_change_a_tied_table_add_tokens_and_bring_its_tokenizer():
    table = np.random.default_rng(2).standard_normal((53, 64), np.float32) / 9
    Path("adapter").mkdir()
    Path("adapter/adapter_config.json").write_text('{"peft_type": "LORA", "made_with": "x"}')
    Path("adapter/tokenizer_config.json").write_text(
        '{"eos_token": "e", "added_tokens_decoder": {"52": {"content": "e"}}}'
    )
    save_tensors({"base_model.model.model.embed_tokens.base_layer.weight": table}, "adapter/adapter_model.safetensors")
    onnxsmith.import_checkpoint(
        checkpoint({"lm_head.weight": None}, tie_word_embeddings=True), "out", lora="adapter", weights="float"
    )
    weights = llama_weights() | {"lm_head.weight": table, "model.embed_tokens.weight": table}
    np.testing.assert_allclose(prefill("out/model.onnx", [52, 8]), llama_logits(weights, [52, 8]), atol=1e-5)
    model = json.loads(Path("out/genai_config.json").read_text())["model"]
    assert (model["vocab_size"], model["eos_token_id"]) == (53, [2, 52])


def test_config_only_keeps_the_models_and_says_the_same():
    run("import", checkpoint(), "-o", "out", "--no-verify")
    before = {file.name: file.read_bytes() for file in Path("out").iterdir()}
    run("import", "checkpoint", "-o", "out", "--config-only", "--overwrite")
    assert {file.name: file.read_bytes() for file in Path("out").iterdir()} == before


def test_directml_gets_the_window_as_its_context():
    run("import", checkpoint(architectures=["MistralForCausalLM"], sliding_window=20), "-o", "out", "-e", "dml")
    assert json.loads(Path("out/genai_config.json").read_text())["model"]["context_length"] == 20


def test_prompts_calibrate_the_weights():
    ids = np.random.default_rng(0).integers(0, 50, (8, 32))
    done = onnxsmith.import_checkpoint(checkpoint(), "out", data={"input_ids": ids}).report["components"]["decoder"]
    assert (done["quantization"]["method"], done["inputs"], done["verified"]) == ("calibrated", "real", True)


def test_the_end_of_a_turn_ends_the_text():
    Path(checkpoint(), "tokenizer_config.json").write_text('{"eos_token": "<end>"}')
    Path("checkpoint/tokenizer.json").write_text(
        '{"model": {"a": [1]}, "added_tokens": [{"id": 9, "content": "<end>"}]}'
    )
    onnxsmith.import_checkpoint("checkpoint", "checkpoint/out", verify=False)
    assert json.loads(Path("checkpoint/out/genai_config.json").read_text())["model"]["eos_token_id"] == [2, 9]
    assert Path("checkpoint/out/tokenizer.json").exists()


@pytest.mark.parametrize(
    ("tensors", "config", "message"),
    [
        ({}, {"architectures": ["FalconForCausalLM"]}, "the architecture 'FalconForCausalLM'"),
        ({}, {"rope_scaling": {"type": "dynamic", "factor": 2}}, "'rope_scaling.type' is \"dynamic\""),
        ({}, {"rope_scaling": {"type": "linear", "factor": 2, "mrope_section": [1]}}, "'rope_scaling.mrope_section'"),
        ({}, {"final_logit_softcapping": 30.0}, "'final_logit_softcapping' is 30.0"),
        ({}, {"hidden_act": "relu2"}, "'hidden_act'"),
        ({}, {"hidden_size": "64"}, "'hidden_size' is \"64\", but it must be an integer"),
        ({}, {"num_key_value_heads": 3}, "must divide"),
        ({}, {"quantization_config": {"quant_method": "awq"}}, "quantized already"),
        ({QUERY: np.zeros((64, 64), np.int8)}, {}, "quantized already"),
        ({QUERY: None}, {}, f"'{QUERY}' is missing"),
        ({QUERY: np.zeros((64, 32), np.float16)}, {}, "is 64x32, but config.json asks for 64x64"),
        ({QUERY.replace("weight", "bias"): np.zeros(64, np.float32)}, {}, "no place for the tensor"),
        ({QUERY: np.full((64, 64), np.nan, np.float32)}, {}, "NaN"),
    ],
)
def test_what_cannot_be_imported_is_refused_by_name(tensors, config, message):
    assert message in run("import", checkpoint(tensors, **config), "-o", "out", status=2).stderr
    assert [each.name for each in Path().iterdir()] == ["checkpoint"]


def test_pickles_and_damaged_files_are_refused():
    file = Path(checkpoint(), "model.safetensors")
    whole = file.read_bytes()
    random = np.random.default_rng(0)
    for length in (0, 7, 100, len(whole) - 1):
        file.write_bytes(whole[:length])
        assert "model.safetensors" in run("import", "checkpoint", "-o", "out", status=2).stderr
    for place in random.integers(0, int.from_bytes(whole[:8], "little"), 40):
        file.write_bytes(whole[:place] + b"\xff" + whole[place + 1 :])
        run("import", "checkpoint", "-o", "out", status=2)
    file.rename("checkpoint/pytorch_model.bin")
    assert "pytorch_model.bin: a pickle" in run("import", "checkpoint", "-o", "out", status=2).stderr
    Path("checkpoint/model.safetensors.index.json").write_text('{"weight_map": {"a": "../x.safetensors"}}')
    assert "outside its folder" in run("import", "checkpoint", "-o", "out", status=2).stderr


def divergence_from(folder, weights, ids):
    p, q = (x - np.log(np.exp(x).sum(-1, keepdims=True)) for x in (llama_logits(weights, ids), prefill(folder, ids)))
    return (np.exp(p) * (p - q)).sum(-1).mean()


def test_a_decoder_calibrates_on_its_own_text_and_its_tied_table_too():
    # A few large channels, as trained models have, make it matter which weights are rounded well.
    gain = np.where(np.arange(64) % 16 == 0, 6, 0.5).astype(np.float32)
    weights = llama_weights() | {"model.norm.weight": gain}
    weights["lm_head.weight"] = weights["model.embed_tokens.weight"]
    checkpoint(weights | {"lm_head.weight": None}, tie_word_embeddings=True)
    ids, divergences = np.random.default_rng(0).integers(0, 50, 60), {}
    for method in ("search", "calibrated"):
        done = report(
            "import", "checkpoint", "-o", method, "--method", method, "--accuracy-level", 1, "--require-verified"
        )
        assert done["components"]["decoder"]["quantization"]["method"] == method
        assert not done["components"]["decoder"]["warnings"]
        divergences[method] = divergence_from(f"{method}/model.onnx", weights, ids)
    assert divergences["calibrated"] < 0.6 * divergences["search"]

    run("import", "checkpoint", "-o", "floats", "-p", "fp32")
    done = report("quantize", "floats/model.onnx", "-o", "q.onnx", "--method", "calibrated", "--require-verified")
    assert done["quantization"]["method"] == "calibrated" and not done["warnings"]


def test_chats_give_the_next_token_figures_and_the_speed_of_writing():
    weights = llama_weights()
    tokenizer = save_tokenizer(checkpoint())
    texts = [" ".join(np.random.default_rng(seed).choice(WORDS[9:50], 20)) for seed in range(4)]
    Path("a.jsonl").write_text("\n".join(json.dumps([{"role": "assistant", "content": each}]) for each in texts))
    done = report("import", "checkpoint", "-o", "out", "--data", "a.jsonl", "--accuracy-level", 1)
    rows = [tokenizer.encode(f"assistant: {each}[SEP]", add_special_tokens=False).ids for each in texts]
    wanted = np.mean([divergence_from("out/model.onnx", weights, ids) for ids in rows])
    assert (done["quality"]["task"], done["quality"]["kl_divergence"]) == ("tokens", pytest.approx(wanted, rel=0.01))
    assert done["speed"]["token"]["speedup"] > 0
    assert done["bytes_before"] == Path("checkpoint/model.safetensors").stat().st_size

    # Texts alone would leave the cache unchecked.
    run("import", "checkpoint", "-o", "floats", "-p", "fp32")
    checked = report("optimize", "floats", "-o", "again", "--data", "a.jsonl")["components"]["model"]["verification"]
    assert "input_ids 1x1," in checked["input_sets"][-1]

    flags = ["--data", "a.jsonl", "-p", "auto", "--max-kl", wanted / 10, "--prefer", "size"]
    variants = report("import", "checkpoint", "-o", "auto", *flags)["variants"]
    assert [each["flags"] for each in variants if each["chosen"]] == ["--precision int8"]
    assert Path("auto/genai_config.json").exists()


@pytest.mark.parametrize("flags", [[], ["--prune-lm-head"], ["-e", "cuda"]])
def test_a_prompt_may_be_padded_on_either_side(flags):
    run("import", checkpoint(), "-o", "out", "-p", "fp32", "--no-verify", *flags)
    ids = np.random.default_rng(0).integers(1, 50, (3, 60))
    ids[1, :23] = ids[2, 31:] = 0
    names = [f"past_key_values.{i}.{kind}" for i in range(2) for kind in ("key", "value")]
    cache = dict.fromkeys(names, np.zeros((3, 2, 0, 16), np.float32))
    logits = execute("out/model.onnx", input_ids=ids, attention_mask=np.sign(ids), **cache)["logits"]
    for row, got in zip(ids, logits, strict=True):
        last = got[0] if len(got) == 1 else got[row != 0][-1]
        np.testing.assert_allclose(last, llama_logits(llama_weights(), row[row != 0])[-1], atol=1e-5)
