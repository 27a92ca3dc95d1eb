"""The same command line, given to onnxruntime-genai's builder and to `import`."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime_genai as genai
import onnxsmith
import pytest
import torch
from small_checkpoints import decoder, save_tokenizer


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def layers_and_types(folder):
    graph = onnx.load(f"{folder}/model.onnx", load_external_data=False).graph
    bits = {
        node.name.rpartition("/")[0]: next((each.i for each in node.attribute if each.name == "bits"), None)
        for node in graph.node
        if node.op_type in ("MatMul", "MatMulNBits")
    }
    return bits, {each.name: each.type.tensor_type.elem_type for each in [*graph.input, *graph.output]}


@pytest.mark.parametrize(
    ("layers", "flags"),
    [
        # Each has an eighth that ends in a half.
        (12, "-p int4 -e cpu --extra_options algo_config=k_quant_mixed"),
        (20, "-p int4 -e cuda --extra_options matmul_mixed_precision=mixed_layers:int8 fuse_qkv=false"),
        (2, "-p bf16 -e cuda"),
    ],
)
def test_each_layer_has_the_builders_type(layers, flags, monkeypatch):
    decoder("Llama", num_hidden_layers=layers, intermediate_size=64).save_pretrained("checkpoint")
    save_tokenizer("checkpoint")
    words = ["-i", "checkpoint", "-c", "cache", *flags.split()]
    monkeypatch.syspath_prepend(Path(genai.__file__).with_name("models"))
    monkeypatch.setattr(sys, "argv", ["builder", "-o", "theirs", *words])
    runpy.run_module("builder", run_name="__main__")
    monkeypatch.setenv("PYTHONPATH", str(Path(onnxsmith.__file__).parents[1]))
    subprocess.run([sys.executable, "-m", "onnxsmith", "import", "-o", "ours", *words], check=True)
    assert layers_and_types("ours") == layers_and_types("theirs")


@pytest.mark.parametrize("is_pruned", [False, True])
def test_beams_find_what_they_do_in_transformers(is_pruned):
    reference = decoder("Llama")
    reference.generation_config.update(num_beams=4, num_return_sequences=3, max_length=14)
    reference.save_pretrained("checkpoint")
    onnxsmith.import_checkpoint("checkpoint", "out", weights="float", prune_lm_head=is_pruned)
    model = genai.Model("out")
    generator = genai.Generator(model, genai.GeneratorParams(model))
    generator.append_tokens(np.array([5, 6, 7]))
    while not generator.is_done():
        generator.generate_next_token()
    expected = reference.generate(torch.tensor([[5, 6, 7]]))
    assert [generator.get_sequence(i).tolist() for i in range(3)] == expected.tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"num_beams": 2},
        {"num_beams": 40, "num_return_sequences": 40, "early_stopping": "never", "max_length": 30},
        {"num_beams": 2, "do_sample": True, "num_return_sequences": 2, "top_k": 1000, "max_length": 10**6},
    ],
)
def test_a_package_generates_whatever_its_checkpoint_asks_for(settings):
    decoder("Llama", max_position_embeddings=131072).save_pretrained("checkpoint")
    Path("checkpoint/generation_config.json").write_text(json.dumps(settings | {"min_length": 9}))
    done = onnxsmith.import_checkpoint("checkpoint", "out", verify=False)
    assert any("in genai_config.json" in warning for warning in done.warnings)
    model = genai.Model("out")
    generator = genai.Generator(model, genai.GeneratorParams(model))
    generator.append_tokens(np.array([5, 6, 7]))
    for _ in range(3):
        generator.generate_next_token()
    assert len(generator.get_sequence(0)) == 6
