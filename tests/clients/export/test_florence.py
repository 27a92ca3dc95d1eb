"""Florence-2, with transformers' code and with Microsoft's, says through its exported parts what PyTorch says."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import in_process
import onnxruntime
import onnxsmith
import pytest
import small_florence
import torch
from onnxsmith._export.spelling import HAS_VERSION_4
from safetensors.torch import load_file, save_file

EXAMPLES = Path(__file__).parents[3] / "examples"
caption = runpy.run_path(str(EXAMPLES / "caption_with_florence2.py"))["caption"]
PYTHON_4 = sys.executable if HAS_VERSION_4 else os.environ.get("ONNXSMITH_SAVING_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON_4, reason="needs transformers 4 to save the checkpoints")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    root = tmp_path_factory.mktemp("florence")
    subprocess.run([PYTHON_4, small_florence.__file__, root, "own", "microsoft"], check=True)
    return root


def export(source, only="", trusted=True):
    return in_process.export(source, only=only, trust_remote_code=trusted)


def inputs_of(component):
    return {each.name: each.shape for each in onnxruntime.InferenceSession(f"out/{component}/model.onnx").get_inputs()}


def assert_same_tokens(folder, source, lengths=()):
    wanted = json.loads(source.with_suffix(".json").read_text())
    assert len(wanted) == small_florence.LENGTH + 1 and len(set(wanted)) > 8
    picture = source.with_suffix(".png")
    assert caption(Path(folder), picture, small_florence.PROMPT, lengths, small_florence.LENGTH) == wanted


def replace_in(file, old, new):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new))


@pytest.mark.parametrize(("kind", "size"), [("own", ["height", "width"]), ("microsoft", [384, 384])])
def test_both_caches_give_pytorchs_tokens(saved, kind, size):
    export(saved / kind)
    assert inputs_of("vision_encoder") == {"pixel_values": ["batch_size", 3, *size]}
    assert list(inputs_of("encoder")) == ["attention_mask", "inputs_embeds"]
    assert list(inputs_of("decoder")) == ["encoder_attention_mask", "encoder_hidden_states", "inputs_embeds"]
    for step in ("decoder_with_past", "decoder_with_fixed_cache"):
        assert list(inputs_of(step))[:2] == ["encoder_attention_mask", "inputs_embeds"]
    assert_same_tokens("out", saved / kind)
    onnxsmith.optimize("out", "fast", require_verified=True)
    assert_same_tokens("fast", saved / kind)
    # That leaves the cache of a fixed size, which is run with a padded prompt.
    shutil.rmtree("out/decoder_with_past")
    assert_same_tokens("out", saved / kind, [600])


@pytest.mark.skipif(HAS_VERSION_4, reason="one version of transformers is enough")
def test_the_recipe_leaves_to_the_cpu_what_overflows(saved):
    small_florence.save_overflowing(saved / "own", Path("hot"))
    shutil.copy(EXAMPLES / "florence2-rk3588.toml", ".")
    variables = {"model": "hot", "compile": "false", "check": "false", "cache_length": small_florence.LENGTH}
    onnxsmith.build("florence2-rk3588.toml", variables=variables, cache="cache")
    for component in ("vision_encoder", "encoder", "decoder_with_fixed_cache"):
        parts = json.loads(Path("florence2-rk3588", component, "model/parts.json").read_text())["parts"]
        assert [each["device"] for each in parts][-3:] == ["npu", "cpu", "npu"]
    assert_same_tokens("florence2-rk3588", saved / "own", [592])


def test_a_fine_tuned_checkpoint_loads(saved):
    """It has pickled weights and a head of its own, and has lost the type of its vision model."""
    shutil.copytree(saved / "microsoft", "tuned")
    replace_in("tuned/config.json", '"vision_config": {', '"vision_config": {"model_type": "", ')
    weights = load_file("tuned/model.safetensors")
    torch.save(weights | {"language_model.lm_head.weight": torch.zeros(100, 32)}, "tuned/pytorch_model.bin")
    Path("tuned/model.safetensors").unlink()
    export("tuned", "decoder")
    feeds = {"encoder_attention_mask": [[1]], "encoder_hidden_states": [[[1] * 32]], "inputs_embeds": [[[1] * 32]]}
    (logits,) = onnxruntime.InferenceSession("out/decoder/model.onnx").run(["logits"], feeds)
    assert logits[0].tolist() == weights["language_model.final_logits_bias"].tolist()


@pytest.mark.parametrize("step", ["decoder", "decoder_with_past", "decoder_with_fixed_cache"])
def test_a_decoder_that_the_code_computes_differently_is_refused(saved, step):
    shutil.copytree(saved / "microsoft", step)
    replace_in(f"{step}/modeling_florence2.py", "inputs_embeds + positions", "inputs_embeds - positions")
    with pytest.raises(onnxsmith.VerificationError, match="is off from PyTorch's"):
        export(step, step)


def test_microsofts_code_runs_only_when_trusted(saved):
    with pytest.raises(onnxsmith.InputError, match="--trust-remote-code"):
        export(saved / "microsoft", trusted=False)


def test_missing_weights_are_refused(saved):
    shutil.copytree(saved / "microsoft", "lacking")
    weights = load_file("lacking/model.safetensors")
    del weights["image_projection"]
    save_file(weights, "lacking/model.safetensors")
    with pytest.raises(onnxsmith.InputError, match="missing, such as image_projection"):
        export("lacking")


def test_a_decoder_with_embeddings_of_its_own_is_refused(saved):
    shutil.copytree(saved / "microsoft", "scaled")
    replace_in("scaled/config.json", '"d_model"', '"scale_embedding": true, "d_model"')
    with pytest.raises(onnxsmith.InputError, match="different embeddings"):
        export("scaled", "embed_tokens")
