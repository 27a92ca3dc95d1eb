"""Autoencoders and adapters give what diffusers and PEFT give."""

import json
import shutil
from pathlib import Path

import diffusers
import numpy as np
import onnxruntime
import onnxsmith
import peft
import pytest
import torch
import transformers
from in_process import export
from onnxsmith._export import plan
from safetensors.torch import load_file, save_file
from saved_checkpoints import save_pipeline

TARGETS = {"target_modules": ["to_q", "to_out.0", "conv1"]}
LORA = {"r": 2, "lora_alpha": 6, "init_lora_weights": False, **TARGETS}


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "pipeline"
    with torch.no_grad():
        save_pipeline(folder)
    return folder


@pytest.fixture(autouse=True)
def without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def execute(name, **feeds):
    session = onnxruntime.InferenceSession(f"out/{name}/model.onnx")
    return session.run(None, {key: each.numpy() for key, each in feeds.items()})[0]


def tiny_autoencoder():
    blocks = {f"{side}_block_out_channels": [8, 8] for side in ("encoder", "decoder")}
    return diffusers.AutoencoderTiny(num_encoder_blocks=[1, 1], num_decoder_blocks=[1, 1], **blocks)


@pytest.mark.parametrize("place", ["alone", "in a pipeline"])
def test_a_tiny_autoencoder(pipeline, place):
    model = tiny_autoencoder()
    if place == "alone":
        model.save_pretrained("torch")
        assert export("torch")["warnings"] == []
    else:
        whole = diffusers.DiffusionPipeline.from_pretrained(pipeline)
        whole.vae = model
        whole.save_pretrained("torch")
        for name in plan.VAE:
            assert export("torch", name, only=name)["warnings"] == []
            shutil.copytree(name, "out", dirs_exist_ok=True)
    picture, latents = torch.rand(3, 3, 10, 14), 4 * torch.randn(3, 4, 5, 7)
    np.testing.assert_allclose(execute("vae_encoder", sample=picture), model.encode(picture).latents, atol=1e-5)
    np.testing.assert_allclose(execute("vae_decoder", latent_sample=latents), model.decode(latents).sample, atol=1e-5)


def test_a_vae_is_exported_alone_and_a_unet_is_not(pipeline):
    export(pipeline / "vae", only="vae_decoder")
    latents = torch.randn(1, 4, 5, 7)
    wanted = diffusers.AutoencoderKL.from_pretrained(pipeline / "vae").decode(latents).sample
    np.testing.assert_allclose(execute("vae_decoder", latent_sample=latents), wanted, atol=1e-4)
    with pytest.raises(onnxsmith.InputError, match="for a UNet2DConditionModel, name the folder of its pipeline"):
        export(pipeline / "unet")


def unet_of(pipeline):
    return diffusers.UNet2DConditionModel.from_pretrained(pipeline / "unet")


def assert_denoises_like(model, pipeline):
    step = {"sample": torch.randn(1, 4, 6, 10), "timestep": torch.tensor(500.0)}
    step["encoder_hidden_states"] = torch.randn(1, 16, 32)
    wanted = model.eval()(**step).sample
    assert (unet_of(pipeline)(**step).sample - wanted).abs().max() > 0.01
    np.testing.assert_allclose(execute("unet", **step), wanted, atol=1e-4)


def test_a_peft_adapter_at_half_its_strength(pipeline):
    settings = {"use_rslora": True, "rank_pattern": {"to_q": 3}, "alpha_pattern": {"conv1": 1}}
    model = peft.get_peft_model(unet_of(pipeline), peft.LoraConfig(**LORA, **settings))
    model.save_pretrained("lora")
    export(pipeline, only="unet", lora="lora/adapter_model.safetensors", lora_scale=0.5)
    with peft.helpers.rescale_adapter_scale(model, 0.5):
        assert_denoises_like(model, pipeline)


def test_a_peft_adapter_beside_the_unets_weights(pipeline):
    shutil.copytree(pipeline, "torch")
    config = peft.LoraConfig(**LORA, use_dora=True, modules_to_save=["conv_out"])
    model = peft.get_peft_model(unet_of(pipeline), config)
    model.conv_out.modules_to_save["default"].bias += 1
    model.save_pretrained("torch/unet")
    export("torch", only="unet")
    assert_denoises_like(model, pipeline)


def test_peft_adapters_in_a_folder_for_each_component(pipeline):
    model = peft.get_peft_model(unet_of(pipeline), peft.LoHaConfig(r=2, init_weights=False, **TARGETS))
    model.save_pretrained("lora/unet")
    encoder = transformers.CLIPTextModel.from_pretrained(pipeline / "text_encoder")
    encoder = peft.get_peft_model(encoder, peft.LoraConfig(**LORA | {"target_modules": ["v_proj"]})).eval()
    encoder.save_pretrained("lora/text_encoder")
    export(pipeline, lora="lora")
    assert_denoises_like(model, pipeline)
    ids = torch.tensor([[10, 3, 5, 11]])
    np.testing.assert_allclose(execute("text_encoder", input_ids=ids), encoder(ids).last_hidden_state, atol=1e-4)


def test_an_adapter_that_the_unet_saved_itself(pipeline):
    model = unet_of(pipeline)
    model.add_adapter(peft.LoraConfig(**LORA))
    model.save_lora_adapter("lora")
    export(pipeline, only="unet", lora="lora")
    assert_denoises_like(model, pipeline)


def test_an_adapter_that_would_not_be_merged_whole_is_refused(pipeline):
    def refused(lora, message, **settings):
        shutil.rmtree("out", ignore_errors=True)
        with pytest.raises(onnxsmith.InputError, match=message):
            export(pipeline, only="unet", lora=lora, **settings)

    peft.get_peft_model(unet_of(pipeline), peft.LoraConfig(**LORA)).save_pretrained("lora")
    weights, config = Path("lora/adapter_model.safetensors"), Path("lora/adapter_config.json")
    stored, before = json.loads(config.read_text()), plan.describe(str(pipeline), str(weights))["components"]
    for changes, message in [
        ({"r": 3}, "does not fit .* size mismatch"),
        ({"target_modules": ["q_proj"]}, "does not fit .*q_proj"),
        ({"target_modules": ["to_q"]}, "does not fit .* as in"),
        ({"peft_type": "FUTURE"}, "no adapter of the peft_type FUTURE"),
    ]:
        config.write_text(json.dumps(stored | changes))
        refused("lora", message)
    after = plan.describe(str(pipeline), str(weights))["components"]
    assert [name for name in before if before[name] != after[name]] == ["unet"]
    config.unlink()
    refused("lora", "keeps its strength in adapter_config.json")
    save_file({"lora_unet_conv_in.dora_scale": next(iter(load_file(weights).values())).clone()}, "dora.safetensors")
    refused("dora.safetensors", "DoRA")
