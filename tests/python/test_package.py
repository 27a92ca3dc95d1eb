import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxsmith
import pytest
from conftest import EXAMPLE, linear, save
from onnxsmith import _hub


def test_a_path_in_and_a_file_out():
    result = onnxsmith.optimize(EXAMPLE, "-out.onnx", dims={"batch": 1}, shapes={"input_ids": [None, 4]})
    assert result.verified and result.output == Path("-out.onnx") and result.model is None
    assert onnxsmith.inspect(result.output).outputs[0].shape == [1, 4, 32]
    assert onnxsmith.compare(EXAMPLE, result.output)


def test_a_proto_in_and_a_proto_out():
    model = linear()
    result = onnxsmith.optimize(model, data=[{"x": np.ones((n, 64))} for n in (1, 2)])
    assert [node.op_type for node in result.model.graph.node] == ["MatMul"]
    assert len(result.report["verification"]["input_sets"]) == 2
    assert model == linear()
    assert not onnxsmith.compare(model, linear(seed=1))


def test_failures_are_typed():
    with pytest.raises(onnxsmith.InputError, match=r"absent\.onnx"):
        onnxsmith.optimize("absent.onnx", "out.onnx")
    model = linear()
    model.graph.node[1].op_type = "Magic"
    with pytest.raises(onnxsmith.VerificationError, match="Magic"):
        onnxsmith.optimize(model, require_verified=True)


def test_fusion_can_be_steered_and_required():
    result = onnxsmith.optimize(EXAMPLE, assume="no-padding", require_fused=True)
    assert any("'attention_mask' holds only ones" in each for each in result.report["assumptions"])
    with pytest.raises(onnxsmith.VerificationError, match="not fused"):
        onnxsmith.optimize(EXAMPLE, disable="fuse-attention", require_fused=True)


def test_hub_inputs_bring_their_external_data(monkeypatch):
    save(linear(), "hub/onnx/m.onnx", external=True)
    asked = []

    def download(repo, path, revision):
        asked.append((repo, path, revision))
        Path("cache/onnx").mkdir(parents=True, exist_ok=True)
        return shutil.copy(Path("hub", path), Path("cache", path))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: "cache")
    assert onnxsmith.optimize("hf://owner/name@v1/onnx/m.onnx", "out.onnx").verified
    assert asked == [("owner/name", "onnx/m.onnx", "v1"), ("owner/name", "onnx/m.onnx.data", "v1")]
    with pytest.raises(onnxsmith.InputError, match=r"cannot download absent\.onnx"):
        onnxsmith.inspect("hf://owner/name/absent.onnx")
    with pytest.raises(onnxsmith.InputError, match="write hf://owner/name, hf://owner/name/path"):
        onnxsmith.inspect("hf://owner")


def test_a_repository_as_a_folder_has_the_models_that_clients_load():
    wanted = ["onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx"]
    others = [
        "encoder_model_fp16",
        "encoder_model_q4f16",
        "model_qint8_avx512",
        "decoder_model",
        "decoder_with_past_model",
    ]
    assert _hub.models_among([*wanted, "config.json", *(f"onnx/{each}.onnx" for each in others)]) == wanted
    assert _hub.models_among(["model_quantized.onnx"]) == ["model_quantized.onnx"]
