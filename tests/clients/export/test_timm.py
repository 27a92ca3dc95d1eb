"""timm's models give what timm gives."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import onnxsmith
import pytest
import timm
import torch
import transformers
from in_process import export
from safetensors.torch import load_file, save_file
from saved_checkpoints import randomized


def save(name, **settings):
    torch.manual_seed(0)
    with torch.no_grad():
        model = randomized(timm.create_model(name, **settings))
    timm.models.save_for_hf(model, "torch", model_args=settings, safe_serialization=True)
    return model


def outputs_for(pixels):
    session = onnxruntime.InferenceSession("out/model.onnx")
    outputs = session.run(None, {"pixel_values": pixels.numpy()})
    return dict(zip((each.name for each in session.get_outputs()), outputs, strict=True))


def assert_close(got, wanted):
    np.testing.assert_allclose(got, wanted.detach(), atol=1e-4 * wanted.abs().max().item(), rtol=0)


def test_a_published_classifier_keeps_its_head_at_any_size():
    assert export("timm/resnet18.a1_in1k", "raw")["warnings"] == []
    onnxsmith.optimize("raw", "out", require_verified=True)
    model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    pixels = torch.randn(3, 3, 64, 95)
    assert_close(outputs_for(pixels)["logits"], model(pixels))
    assert json.loads(Path("out/config.json").read_text())["pretrained_cfg"]["crop_pct"] == 0.95


@pytest.mark.parametrize(("classes", "task"), [(0, ""), (5, "feature-extraction")])
def test_features_come_without_a_head_or_on_request(classes, task):
    """This one resizes its position embedding, from 48 pixels to the 160 of its settings."""
    model = save("test_vit", num_classes=classes, depth=1, img_size=48, in_chans=1)
    export("torch", task=task)
    assert onnxsmith.inspect("out/model.onnx").inputs[0].shape == ["batch_size", 1, 160, 160]
    pixels = torch.randn(3, 1, 160, 160)
    outputs = outputs_for(pixels)
    assert_close(outputs["last_hidden_state"], model.forward_features(pixels))
    model.reset_classifier(0)
    assert_close(outputs["pooler_output"], model(pixels))


def test_a_size_that_the_code_branches_on_stays_fixed(monkeypatch):
    """Both samples take the same branch, so the check alone would pass."""
    model = save("test_resnet", num_classes=5)
    stem = timm.models.ResNet.forward_features
    code = {"__name__": "timm.models.resnet", "stem": stem}
    exec("def branching(self, x): return stem(self, x if x.shape[2] < 500 else -x)", code)
    monkeypatch.setattr(timm.models.ResNet, "forward_features", code["branching"])
    (warning,) = export("torch")["warnings"]
    assert "only 160x160" in warning
    assert onnxsmith.inspect("out/model.onnx").inputs[0].shape == ["batch_size", 3, 160, 160]
    pixels = torch.randn(3, 3, 160, 160)
    assert_close(outputs_for(pixels)["logits"], model(pixels))


@pytest.mark.parametrize("kind", ["TimmWrapperForImageClassification", "TimmWrapperModel"])
def test_one_that_transformers_saved(kind):
    save("test_resnet", num_classes=5)
    model = getattr(transformers, kind).from_pretrained("torch").eval()
    model.save_pretrained("wrapped")
    assert export("wrapped")["warnings"] == []
    pixels = torch.randn(1, 3, 40, 50)
    outputs, wanted = outputs_for(pixels), model(pixels)
    assert outputs.keys() == wanted.keys()
    for name, each in wanted.items():
        assert_close(outputs[name], each)


def test_faults_are_named():
    save("test_resnet", num_classes=5)
    with pytest.raises(onnxsmith.InputError, match="choose from image-classification"):
        export("torch", "a", task="fill-mask")
    weights = Path("torch/model.safetensors")
    save_file({name: each.clone() for name, each in load_file(weights).items() if name != "fc.bias"}, weights)
    with pytest.raises(onnxsmith.InputError, match=r"fc\.bias"):
        export("torch", "b")
    weights.write_bytes(weights.read_bytes()[:999])
    with pytest.raises(onnxsmith.InputError, match="torch: model cannot be exported"):
        export("torch", "c")
    config = Path("torch/config.json")
    config.write_text(config.read_text().replace("test_resnet", "future_net"))
    with pytest.raises(onnxsmith.InputError, match="has no model future_net"):
        export("torch", "d")
