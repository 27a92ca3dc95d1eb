"""Exports give what the checkpoint's own library gives.

ONNXSMITH_SAVING_PYTHON names an interpreter with the other major version of transformers, to save the checkpoints.
Where version 4 is installed over 5, set PYTEST_DISABLE_PLUGIN_AUTOLOAD=1: the hidden huggingface_hub lists a plugin.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import onnxsmith
import pytest
import saved_checkpoints
import sentence_transformers
import tokenizers
import transformers
from onnxsmith._export import generic, run
from onnxsmith._export.spelling import HAS_VERSION_4
from safetensors.torch import load_file, save_file
from saved_checkpoints import LENGTHS, MODELS, SENTENCE_MODELS, TEXTS


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    root = tmp_path_factory.mktemp("saved")
    python = os.environ.get("ONNXSMITH_SAVING_PYTHON", sys.executable)
    subprocess.run([python, saved_checkpoints.__file__, root], check=True)
    return root


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(source, only=""):
    """In this process, which has PyTorch loaded already."""
    settings = {"lora": "", "lora_scale": 1, "clip_skip": 0, "task": "", "trust_remote_code": False}
    return run.export(str(source), "out", [only], **settings)


def edited(source, file="config.json", section="", **changes):
    if not Path("copy").exists():
        shutil.copytree(source, "copy")
    settings = json.loads(Path("copy", file).read_text())
    (settings[section] if section else settings).update(changes)
    Path("copy", file).write_text(json.dumps(settings))
    return "copy"


def execute(name, **feeds):
    session = onnxruntime.InferenceSession(f"out/{name}.onnx")
    inputs = {each.name: each for each in session.get_inputs()}
    if "input_ids" in feeds:
        ids = feeds["input_ids"]
        usual = dict.fromkeys(["attention_mask", "encoder_attention_mask"], np.ones_like(ids))
        feeds = usual | {"position_ids": np.arange(ids.shape[1])[None], "token_type_ids": 0 * ids} | feeds
        if "position_ids" in inputs:
            feeds["position_ids"] = np.broadcast_to(feeds["position_ids"], ids.shape).copy()
    for key, each in inputs.items():
        if key.startswith("past_key_values"):
            feeds[key] = np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32)
    outputs = session.run(None, {key: feeds[key] for key in inputs})
    return dict(zip((each.name for each in session.get_outputs()), outputs, strict=True))


def assert_logits(wanted):
    for length in LENGTHS:
        ids = wanted[f"ids{length}"]
        if Path("out/model.onnx").exists():
            logits = execute("model", input_ids=ids)["logits"]
        else:
            states = execute("encoder_model", input_ids=ids)["last_hidden_state"]
            logits = execute("decoder_model", input_ids=ids, encoder_hidden_states=states)["logits"]
        np.testing.assert_allclose(logits, wanted[f"logits{length}"], atol=2e-4, rtol=0)


def vectors_of(texts):
    inputs = transformers.AutoTokenizer.from_pretrained("out")(
        texts, padding=True, truncation=True, return_tensors="np"
    )
    return execute("model", **inputs)["sentence_embedding"]


@pytest.mark.parametrize("name", MODELS)
def test_logits_are_those_of_the_release_that_saved(saved, name):
    before = {path: path.read_bytes() for path in (saved / name).iterdir()}
    assert export(saved / name)["warnings"] == []
    assert_logits(np.load(saved / f"{name}.npz"))
    assert {path: path.read_bytes() for path in (saved / name).iterdir()} == before
    assert not any(path.is_symlink() for path in Path("out").rglob("*"))
    assert transformers.AutoTokenizer.from_pretrained("out").pad_token == "<pad>"


@pytest.mark.skipif(not generic.HAS_OPTIMUM, reason="the other tests are without it")
@pytest.mark.parametrize("name", ["window", "gemma3", "t5", "classifier"])
def test_transformers_4_needs_no_optimum(saved, monkeypatch, name):
    monkeypatch.setattr(generic, "HAS_OPTIMUM", False)
    export(saved / name)
    assert_logits(np.load(saved / f"{name}.npz"))


def test_a_head_is_left_out_only_on_request(saved):
    folder = edited(saved / "classifier", architectures=["BertForMultipleChoice"])
    with pytest.raises(onnxsmith.InputError, match="name a --task for BertForMultipleChoice"):
        export(folder)
    onnxsmith.export(folder, "asked", task="feature-extraction")
    assert onnxsmith.inspect("asked/model.onnx").outputs[0].name == "last_hidden_state"


def test_a_classifier_of_pictures_sees_the_same(saved):
    assert export(saved / "vision")["warnings"] == []
    wanted = np.load(saved / "vision.npz")
    np.testing.assert_allclose(execute("model", pixel_values=wanted["pixels"])["logits"], wanted["logits"], atol=2e-4)
    assert Path("out/preprocessor_config.json").exists()


def test_a_pipeline_draws_the_same(saved):
    assert export(saved / "pipeline")["warnings"] == []
    wanted = np.load(saved / "pipeline.npz")
    states = execute("text_encoder/model", input_ids=wanted["ids"])["last_hidden_state"]
    step = {"sample": wanted["latents"], "timestep": np.array(500, np.float32), "encoder_hidden_states": states}
    picture = execute("vae_decoder/model", latent_sample=execute("unet/model", **step)["out_sample"])["sample"]
    np.testing.assert_allclose(picture, wanted["picture"], atol=2e-4, rtol=0)


@pytest.mark.skipif(HAS_VERSION_4, reason="version 4 refuses an empty one")
def test_an_empty_rope_scaling_hides_nothing(saved):
    rope = {"rope_theta": 500.0, **saved_checkpoints.LLAMA3}
    export(edited(saved / "llama3", rope_scaling={}, rope_parameters=rope))
    assert_logits(np.load(saved / "llama3.npz"))


def test_florence2_sees_the_same(saved):
    assert export(saved / "florence")["warnings"] == []
    wanted = np.load(saved / "florence.npz")
    features = execute("vision_encoder/model", pixel_values=wanted["pixels"])["image_features"]
    np.testing.assert_allclose(features, wanted["features"], atol=2e-4, rtol=0)


@pytest.mark.parametrize(
    ("name", "section", "changes", "key"),
    [
        ("window", "", {"use_gain": False}, "use_gain"),
        (
            "window",
            "",
            {"rope_scaling": {**saved_checkpoints.LINEAR, "rope_theta": 9, "twist": 2}},
            "rope_scaling.twist",
        ),
        ("florence", "vision_config", {"gain": 2}, "vision_config.gain"),
        ("florence", "text_config", {"gain": 2}, "text_config.gain"),
    ],
)
def test_a_setting_of_a_newer_release_is_refused(saved, name, section, changes, key):
    edited(saved / name, transformers_version="9.0.0")
    with pytest.raises(onnxsmith.InputError, match=rf"copy/config\.json: '{key}' is .* does not read that key"):
        export(edited(saved / name, section=section, **changes))


def test_a_setting_of_the_other_major_version_is_refused(saved):
    key, value = ("is_causal", False) if HAS_VERSION_4 else ("position_embedding_type", "relative_key")
    with pytest.raises(onnxsmith.InputError, match=key):
        export(edited(saved / ("window" if HAS_VERSION_4 else "mean"), transformers_version=None, **{key: value}))


def test_a_setting_for_code_that_may_not_run_is_refused(saved):
    folder = edited(saved / "window", transformers_version="4.0.0", auto_map={"AutoModel": "own.Model"}, gain=2)
    with pytest.raises(onnxsmith.InputError, match=r"'gain' is 2.*--trust-remote-code"):
        export(folder)


def test_a_key_that_nothing_has_ever_read_is_named(saved):
    (warning,) = export(edited(saved / "window", transformers_version="4.0.0", trained_by="me"))["warnings"]
    assert warning.endswith(": trained_by")


@pytest.mark.parametrize(
    ("name", "library", "kind", "settings", "version"),
    [
        ("vae", "diffusers", "AutoencoderKL", {}, "_diffusers_version"),
        ("text_encoder", "transformers", "CLIPTextModel", {"model_type": "clip_text_model"}, "transformers_version"),
    ],
)
def test_a_setting_of_a_pipelines_component_is_refused(name, library, kind, settings, version):
    for part in ("unet", name):
        Path("pipeline", part).mkdir(parents=True)
    index = {"_class_name": "StableDiffusionPipeline", name: [library, kind]}
    Path("pipeline/model_index.json").write_text(json.dumps(index))
    Path("pipeline", name, "config.json").write_text(json.dumps({**settings, version: "9.0.0", "gain": 2}))
    with pytest.raises(onnxsmith.InputError, match=rf"{name}/config\.json: 'gain' is 2"):
        export("pipeline", "vae_decoder" if name == "vae" else name)


def test_an_adapter_that_does_not_fit_is_refused(saved):
    weights = Path(edited(saved / "adapter"), "adapter_model.safetensors")
    save_file(
        {name.replace("layers.1", "layers.7"): each.clone() for name, each in load_file(weights).items()}, weights
    )
    with pytest.raises(onnxsmith.InputError, match="the adapter does not fit"):
        export("copy")


@pytest.mark.parametrize("name", SENTENCE_MODELS)
def test_vectors_are_those_of_sentence_transformers(saved, name):
    assert export(saved / name)["warnings"] == []
    wanted = np.load(saved / f"{name}.npz")["vectors"]
    np.testing.assert_allclose(vectors_of(TEXTS), wanted, atol=1e-5)
    onnx.checker.check_model("out/model.onnx", full_check=True)


def test_a_published_sentence_model_keeps_its_length_through_optimizing():
    name, texts = "sentence-transformers/all-MiniLM-L6-v2", ["A cat.", "one, two, three, " * 99]
    assert onnxsmith.export(name, "raw")["warnings"] == []
    onnxsmith.optimize("raw", "out", require_verified=True)
    wanted = sentence_transformers.SentenceTransformer(name).encode(texts)
    np.testing.assert_allclose(vectors_of(texts), wanted, atol=1e-5)
    if generic.HAS_OPTIMUM:  # this client needs it
        client = sentence_transformers.SentenceTransformer("out", backend="onnx", model_kwargs={"export": False})
        np.testing.assert_allclose(client.encode(texts), wanted, atol=1e-5)
    assert len(tokenizers.Tokenizer.from_file("out/tokenizer.json").encode(texts[1]).ids) == 256


def test_pooling_that_depends_on_the_prompt_gives_no_vector_of_its_own(saved):
    (warning,) = export(edited(saved / "mean", "1_Pooling/config.json", include_prompt=False))["warnings"]
    assert "include_prompt" in warning
    assert list(execute("model", input_ids=np.array([[5, 6]]))) == ["last_hidden_state"]
    assert Path("out/1_Pooling/config.json").read_text() == Path("copy/1_Pooling/config.json").read_text()


@pytest.mark.parametrize(
    ("path", "message"), [("../elsewhere", "not a folder beside"), ("gone", "no gone/config.json")]
)
def test_a_module_that_is_not_in_the_folder_is_refused(saved, path, message):
    file = Path(edited(saved / "mean"), "modules.json")
    file.write_text(file.read_text().replace("1_Pooling", path))
    with pytest.raises(onnxsmith.InputError, match=message):
        export("copy")


@pytest.mark.parametrize(
    ("fault", "message"), [("part", "no sample for its part other"), ("output", "nothing to check"), ("cache", "off")]
)
def test_nothing_passes_unchecked(saved, monkeypatch, fault, message):
    write_models = generic.write_models

    def write_with_fault(*arguments):
        write_models(*arguments)
        path = "out/decoder_with_past_model.onnx"
        model = onnx.load(path)
        if fault == "output":
            model.graph.node.append(onnx.helper.make_node("Neg", ["logits"], ["scores"]))
            model.graph.output.add(name="scores")
        if fault == "cache":
            for node in model.graph.node:
                for names in (node.input, node.output):
                    names[:] = [name.replace("present.0.decoder.value", "right") for name in names]
            model.graph.node.append(onnx.helper.make_node("Neg", ["right"], ["present.0.decoder.value"]))
        onnx.save(model, "out/other.onnx" if fault == "part" else path)

    monkeypatch.setattr(generic, "write_models", write_with_fault)
    with pytest.raises(onnxsmith.OnnxsmithError, match=message):
        export(saved / "t5")
