"""The command lines of onnxruntime-genai's builder. tests/clients/genai compares with the builder itself."""

import json
import shlex
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXAMPLE, report, run
from onnx import TensorProto
from test_import import QUERY, checkpoint, llama_logits, llama_weights, prefill, save_tensors

HEAD = "/lm_head/MatMul"


def imported(flags, folder=None, **config):
    """The warnings and notes."""
    return run("import", "-i", folder or checkpoint(**config), "-o", "out", *shlex.split(flags)).stderr


def refusal(flags, **config):
    return run("import", "-i", checkpoint(**config), "-o", "out", *shlex.split(flags), status=2).stderr


def tied():
    return checkpoint({"lm_head.weight": None}, tie_word_embeddings=True)


def graph():
    return onnx.load("out/model.onnx", load_external_data=False).graph


def package():
    return json.loads(Path("out/genai_config.json").read_text())


def with_bits(bits, model="out/model.onnx"):
    nodes = onnx.load(model, load_external_data=False).graph.node
    return {n.name for n in nodes if any(each.name == "bits" and each.i == bits for each in n.attribute)}


def in_layer(layer, *modules):
    return {f"/model/layers.{layer}/{module}_proj/MatMul" for module in modules}


@pytest.mark.parametrize(
    ("flags", "layers"),
    [
        ("--extra_options int4_algo_config=rtn_last", {HEAD}),
        ("--extra_options algo_config=k_quant_linear", {HEAD}),
        ("--extra_options algo_config=k_quant_mixed", {HEAD} | in_layer(0, "attn/qkv", "mlp/down")),
        ("--extra_options matmul_mixed_precision=mixed_layers:int8 fuse_qkv=false", in_layer(0, "attn/v", "mlp/down")),
        ("--extra_options algo_config=k_quant_last matmul_mixed_precision=last_matmul:int4", set()),
        ("--layer-bits '*/o_proj/*=8' '*.1/*=4' '*.0/attn/k_proj/*=8'", in_layer(0, "attn/o", "attn/k")),
        (
            """--target_options '{"quant_config": {"weights": {"type": "uint4", "overrides": [
            {"match": {"preset": "last_matmul"}, "type": "int8"},
            {"match": {"name": "/model/layers.1/mlp/up_proj/MatMul"}, "type": "int8"}]}}}'""",
            {HEAD} | in_layer(1, "mlp/up"),
        ),
    ],
)
def test_the_named_layers_get_8_bits(flags, layers):
    assert "names no layer" not in imported(flags)
    assert with_bits(8) == layers and with_bits(4)


def test_one_of_three_projections_can_stay_in_floats():
    imported("-p int8 --extra_options nodes_to_exclude=/model/layers.1/attn/k_proj/MatMul accuracy_level=0")
    assert {node.name for node in graph().node if node.op_type == "MatMul"} == in_layer(1, "attn/k")
    np.testing.assert_allclose(prefill("out/model.onnx", [3, 1]), llama_logits(llama_weights(), [3, 1]), atol=0.05)


def test_layer_bits_keep_projections_from_being_merged():
    name = next(
        node.name for node in onnx.load(EXAMPLE).graph.node if "query" in node.name and node.op_type == "MatMul"
    )
    done = report("optimize", EXAMPLE, "-o", "a.onnx", "--precision", "int4", "--layer-bits", f"{name}=8", "none=8")
    assert done["verified"] and "'none' names no layer with weights" in done["warnings"]
    assert with_bits(8, "a.onnx") == {name}
    assert "choose from 4, 8" in run("quantize", EXAMPLE, "-o", "b.onnx", "--layer-bits", "a=2", status=2).stderr


@pytest.mark.parametrize(
    ("options", "lookup", "copies"),
    [
        ("shared_embeddings=true algo_config=k_quant_last", "GatherBlockQuantized", 1),
        ("shared_embeddings=false", "Gather", 2),
        ("int4_tied_embeddings=false", "Gather", 2),
    ],
)
def test_a_tied_table_is_shared_unless_that_is_switched_off(options, lookup, copies):
    imported(f"-p int4 -e cpu --extra_options {options}", tied())
    assert [node.op_type for node in graph().node if node.name.startswith("/model/embed_tokens/Gather")] == [lookup]
    assert sum(tensor.dims[:1] == [50] and np.prod(tensor.dims) >= 50 * 32 for tensor in graph().initializer) == copies


def test_adapter_path_is_merged():
    down, up = np.ones((1, 64), np.float32) / 9, np.ones((64, 1), np.float32) / 9
    Path("adapter").mkdir()
    Path("adapter/adapter_config.json").write_text('{"peft_type": "LORA", "r": 1, "lora_alpha": 1}')
    module = "base_model.model." + QUERY.removesuffix("weight")
    save_tensors({f"{module}lora_A.weight": down, f"{module}lora_B.weight": up}, "adapter/adapter_model.safetensors")
    imported("-p fp32 -e cpu --extra_options adapter_path=adapter")
    weights = llama_weights()
    weights[QUERY] += up @ down
    np.testing.assert_allclose(prefill("out/model.onnx", [7, 8]), llama_logits(weights, [7, 8]), atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "product", "float_type"),
    [
        ("-p bf16 -e cuda", "MatMul", TensorProto.BFLOAT16),
        ("-p int4 -e cuda --extra_options use_cuda_bf16=true enable_cuda_graph=1", "MatMulNBits", TensorProto.BFLOAT16),
        ("-p int4 -e cpu --extra_options use_cuda_bf16=true enable_cuda_graph=1", "MatMulNBits", TensorProto.FLOAT),
        ("-p int4 -e webgpu --extra_options use_webgpu_fp32=true", "MatMulNBits", TensorProto.FLOAT),
        ("-p fp32 -e cpu --extra_options int4_block_size=64 algo_config=k_quant_mixed", "MatMul", TensorProto.FLOAT),
    ],
)
def test_types(flags, product, float_type):
    assert report("import", "-i", checkpoint(), "-o", "out", *flags.split())["verified"]
    assert {node.op_type for node in graph().node if "MatMul" in node.op_type} == {product}
    types = {each.name: each.type.tensor_type.elem_type for each in graph().output}
    assert types.pop("logits") == TensorProto.FLOAT and set(types.values()) == {float_type}
    floats = {TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16}
    assert {tensor.data_type for tensor in graph().initializer if tensor.dims} & floats == {float_type}
    assert package()["search"]["past_present_share_buffer"]


def test_bf16_holds_what_fp16_cannot():
    checkpoint({"model.embed_tokens.weight": llama_weights()["model.embed_tokens.weight"] * 1e7})
    Path("r.toml").write_text('version = 1\n[components.m]\nimport = "checkpoint"\ntarget = "cuda"\nprecision = "bf16"')
    onnxsmith.build("r.toml", "out", cache="cache")
    assert [node.op_type for node in graph().node if node.op_type == "Cast" and "logits" in node.output] == ["Cast"]
    assert TensorProto.FLOAT not in {tensor.data_type for tensor in graph().initializer if tensor.dims}


def test_the_structured_flags_and_session_options_apply():
    Path("runtime.json").write_text(
        '{"model": {"decoder": {"session_options": {"provider_options": [{"cuda": {"device_id": "1"}}]}}}}'
    )
    notes = imported(
        """-e cuda --builder_config_version 2 --drafter_options '{"drafter_type": "none"}' --search '{"top_k": 7}'
        --target_options '{"quant_config": {"io_dtype": "fp16", "weights": {"type": "int8", "block_size": 16}}}'
        --runtime_config runtime.json --extra_options enable_cuda_graph=true use_device_allocator_for_initializers=1
        hf_remote=true fuse_qk_norm_gqa=false use_paged_attention=false kv_cache_quant_scheme=none"""
    )
    assert "have no effect: fuse_qk_norm_gqa, hf_remote" in notes
    assert with_bits(8) and not with_bits(4) and package()["search"]["top_k"] == 7
    session = package()["model"]["decoder"]["session_options"]
    assert session["provider_options"] == [{"cuda": {"enable_cuda_graph": "1", "device_id": "1"}}]
    assert session["session.use_device_allocator_for_initializers"] == "1"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-p bf16 -e cpu", "only cuda has its kernels"),
        ("-p bf16 -e cuda --runtime-version 1.22", "from ONNX Runtime 1.23 on"),
        ("--extra_options shared_embeddings=true", "tie_word_embeddings is false"),
        ("--extra_options use_paged_attention=true", "use_paged_attention=true is not supported"),
        ("--extra_options blok_size=32", "did you mean 'block_size'"),
        ("--extra_options moe_quant_type=nvfp4", "moe_quant_type cannot be 'nvfp4'"),
        ("--extra_options matmul_mixed_precision=last_matmul", "like last_matmul:int8"),
        ("--extra_options algo_config=rtn_last --runtime-version 1.20", "8-bit weights need"),
        ("""--search '{"beams": 2}'""", "cannot set search.beams"),
        ("""--search '{"max_length": 65}'""", "the context has 64 positions"),
        ("""--search '{"num_beams": 2, "do_sample": true}'""", "does not sample beams"),
        ("""--runtime_config '{"model": {"vocab_size": 3}}'""", "cannot set model.vocab_size"),
        ("""--target_options '{"quant_config": 3'""", "--target_options: "),
    ],
)
def test_what_cannot_be_done_is_refused(flags, message):
    assert message in refusal(flags)


BEAMS = {"num_beams": 3, "num_return_sequences": 2, "length_penalty": -0.5, "early_stopping": True, "max_length": 40}


@pytest.mark.parametrize(
    ("flags", "settings", "search", "warning"),
    [
        ("", BEAMS | {"typical_p": 1.0, "diversity_penalty": 0.0}, BEAMS, None),
        ("", {"max_length": 20, "top_k": 99}, {"max_length": 9000, "top_k": 50}, None),
        ("", {"num_beams": 2}, {"max_length": 4096, "early_stopping": False}, "the memory for beams"),
        ("", BEAMS | {"do_sample": True}, {"num_beams": 1, "num_return_sequences": 1}, "does not sample beams"),
        ("""--search '{"num_beams": 2}'""", {"do_sample": True}, {"do_sample": False}, "does not sample beams"),
        ("-e dml", BEAMS, {"num_beams": 1}, "captured graph"),
        ("-e cuda", {"no_repeat_ngram_size": 3}, {"no_repeat_ngram_size": 0}, "on CUDA"),
        ("", {"max_new_tokens": 5, "max_length": 30, "min_p": 0.1}, {"max_length": 9000}, "max_new_tokens, min_p"),
    ],
)
def test_generation_settings_are_carried_over_or_named(flags, settings, search, warning):
    folder = checkpoint(max_position_embeddings=9000)
    Path(folder, "generation_config.json").write_text(json.dumps(settings))
    said = imported(f"--config-only {flags}", folder)
    assert search.items() <= package()["search"].items()
    assert warning in said if warning else "genai_config.json" not in said
