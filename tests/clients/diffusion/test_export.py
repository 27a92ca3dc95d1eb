"""From PyTorch through `export` and `build` to a real client."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import onnxsmith
import peft
import pytest
import small_pipelines
import torch
import transformers
from diffusers import AutoPipelineForImage2Image
from diffusers.utils import convert_state_dict_to_diffusers
from onnxsmith._export import run
from optimum.onnxruntime import ORTDiffusionPipeline, ORTModelForSpeechSeq2Seq, ORTPipelineForImage2Image
from safetensors.torch import load_file, save_file

EXAMPLES = Path(__file__).parents[3] / "examples"
PIPELINES = {"sd15": small_pipelines.stable_diffusion, "sdxl": small_pipelines.stable_diffusion_xl}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ONNXSMITH_CACHE", str(tmp_path / "cache"))


def export(source, output, only="", lora=""):
    """In this process, which has PyTorch loaded already."""
    return run.export(source, output, [only], lora=lora, lora_scale=1, clip_skip=0, task="", trust_remote_code=False)


def save_with_lora(name, parts):
    """Returns the pipeline with that LoRA loaded."""
    torch.manual_seed(0)
    pipeline = PIPELINES[name](Path.cwd())
    pipeline.save_pretrained("torch")
    layers = {}
    for part in parts:
        model = getattr(pipeline, part)
        targets = ["to_q", "to_v", "conv1"] if part == "unet" else ["q_proj", "v_proj"]
        model.add_adapter(peft.LoraConfig(r=2, lora_alpha=2, target_modules=targets, init_lora_weights=False))
        weights = peft.get_peft_model_state_dict(model)
        # For a UNet, converting renames only the attention's, and diffusers would then skip those in silence.
        layers[f"{part}_lora_layers"] = weights if part == "unet" else convert_state_dict_to_diffusers(weights)
    pipeline.save_lora_weights("lora", **layers)
    fresh = type(pipeline).from_pretrained("torch")
    fresh.load_lora_weights("lora")
    return fresh


def draw(pipeline, **options):
    noise = torch.randn(1, 4, 16, 24, generator=torch.Generator().manual_seed(1))
    return pipeline(
        "a red boat", height=32, width=48, latents=noise, num_inference_steps=4, output_type="np", **options
    ).images


def build(recipe, **variables):
    report = onnxsmith.build(EXAMPLES / recipe, "out", variables={"model": "torch", **variables}, variants="cpu")
    return sorted(
        f"{step['component']} {step['step'].split()[0]}" for step in report["steps"] if step["status"] == "ran"
    )


@pytest.fixture
def pytorch_starts(monkeypatch):
    """A file that grows by a byte whenever a Python imports PyTorch."""
    log = Path("starts").absolute()
    hook = f"lambda event, what: event == 'import' and what[0] == 'torch' and open({str(log)!r}, 'a').write('x')"
    Path("hooks").mkdir()
    Path("hooks/sitecustomize.py").write_text(f"import sys; sys.addaudithook({hook})")
    monkeypatch.setenv("PYTHONPATH", str(Path("hooks").absolute()), prepend=":")
    return log


@pytest.mark.parametrize(("name", "parts"), [("sd15", ["unet"]), ("sdxl", ["unet", "text_encoder", "text_encoder_2"])])
def test_one_build_draws_what_pytorch_draws(name, parts, pytorch_starts):
    reference = save_with_lora(name, parts)
    settings = {"lora": "lora", "lora_scale": 0.7, "clip_skip": 1}
    build(f"{name}.toml", **settings)
    # diffusers leaves clip_skip out for a negative prompt, which an exported encoder cannot. SDXL has none by default.
    negative = reference.encode_prompt("", "cpu", 1, False, clip_skip=1)[0] if name == "sd15" else None
    wanted = draw(reference, clip_skip=1, cross_attention_kwargs={"scale": 0.7}, negative_prompt_embeds=negative)
    error = np.abs(draw(ORTDiffusionPipeline.from_pretrained("out/cpu")) - wanted).max()
    print(f"largest difference {error:.1e}")
    assert error < 1e-4
    assert np.abs(draw(reference, clip_skip=1, cross_attention_kwargs={"scale": 0}) - wanted).max() > 0.01
    assert build(f"{name}.toml", **settings) == []
    assert pytorch_starts.read_text() == "x"
    if name == "sd15":
        assert build("sd15.toml", **settings | {"lora_scale": 0.5}) == ["unet export", "unet optimize"]
        assert build("sd15.toml", **settings | {"clip_skip": 0}) == ["text_encoder export", "text_encoder optimize"]
        plain = draw(reference, cross_attention_kwargs={"scale": 0.7})
        assert np.abs(draw(ORTDiffusionPipeline.from_pretrained("out/cpu")) - plain).max() < 1e-4
        weights = Path("torch/unet/diffusion_pytorch_model.safetensors")
        changed = bytearray(weights.read_bytes())
        changed[-2] ^= 1
        weights.write_bytes(changed)
        assert build("sd15.toml", **settings) == ["unet export", "unet optimize"]


def test_a_tiny_autoencoder_in_a_pipeline_redraws_what_pytorch_redraws():
    torch.manual_seed(0)
    pipeline = small_pipelines.stable_diffusion(Path.cwd())
    pipeline.vae = small_pipelines.tiny_autoencoder()
    pipeline.save_pretrained("torch")
    # As in the published one, which leaves this key to the class.
    config = json.loads(Path("torch/vae/config.json").read_text())
    del config["block_out_channels"]
    Path("torch/vae/config.json").write_text(json.dumps(config))
    assert export("torch", "raw")["warnings"] == []
    options = {"image": torch.rand(1, 3, 32, 48), "num_inference_steps": 3, "output_type": "np"}
    wanted, got = (
        client.from_pretrained(folder)("a boat", generator=torch.Generator().manual_seed(1), **options).images
        for client, folder in ((AutoPipelineForImage2Image, "torch"), (ORTPipelineForImage2Image, "raw"))
    )
    assert wanted.std() > 0.01
    np.testing.assert_allclose(got, wanted, atol=1e-4)


def test_exporting_twice_gives_the_same_bytes_and_planning_loads_no_pytorch():
    save_with_lora("sd15", ["unet"])
    onnxsmith.export("torch", "a", only="unet", lora="lora")
    # A build exports in a Python that has served another component.
    Path("recipe.toml").write_text(
        'version = 1\ndefaults = { export = "torch", lora = "lora" }\n[components.text_encoder]\n[components.unet]'
    )
    steps = onnxsmith.build("recipe.toml", "built")["steps"]
    (key,) = (step["key"] for step in steps if (step["component"], step["step"]) == ("unet", "export"))
    assert Path("a/unet/model.onnx").exists()
    for file in Path("a").rglob("*.*"):
        assert (
            file.is_dir()
            or file.read_bytes() == Path("cache/v1/entries", key, "files", file.relative_to("a")).read_bytes()
        )
    program = "import sys; from onnxsmith._export import plan; plan.describe('torch', 'lora')"
    program += "; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], env=onnxsmith._executable.environment(), check=True)


def test_an_optimized_sdxl_folder_is_renamed_and_completed():
    shutil.move(small_pipelines.export(small_pipelines.stable_diffusion_xl, Path.cwd()), "olive")
    shutil.rmtree("olive/text_encoder_2")
    variables = {"optimized": "olive", "model": "torch", "clip_skip": 1, "target": "cpu", "precision": "fp32"}
    report = onnxsmith.build(EXAMPLES / "sdxl-optimized.toml", "out", variables=variables)
    assert sorted(step["component"] for step in report["steps"] if step["step"] == "export") == [
        "config",
        "text_encoder_2",
        "vae_decoder",
    ]
    ids = torch.tensor([[52, 3, 30, 53]])
    for part, kind in (
        ("text_encoder", transformers.CLIPTextModel),
        ("text_encoder_2", transformers.CLIPTextModelWithProjection),
    ):
        session = onnxruntime.InferenceSession(f"out/{part}/model.onnx")
        assert [each.name for each in session.get_outputs()] == ["text_embeddings", "hidden_states"]
        wanted = kind.from_pretrained(f"torch/{part}")(ids, output_hidden_states=True).hidden_states[-3].detach()
        np.testing.assert_allclose(session.run(None, {"input_ids": ids.int().numpy()})[1], wanted, atol=1e-4)


def test_florence2_exports_and_verifies():
    text = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "vocab_size": 100, "model_type": "bart"}
    text |= {"encoder_layers": 1, "decoder_layers": 1, "encoder_attention_heads": 2, "decoder_attention_heads": 2}
    vision = {"embed_dim": [16, 16, 32, 32], "num_heads": [1, 1, 2, 2], "num_groups": [1, 1, 2, 2], "depths": [1] * 4}
    config = transformers.Florence2Config(
        text_config=text, vision_config={**vision, "projection_dim": 32}, image_token_id=99
    )
    transformers.Florence2ForConditionalGeneration(config).save_pretrained("torch")
    assert len(export("torch", "raw")["models"]) == 7
    components = onnxsmith.optimize("raw", "fast", require_verified=True).report["components"]
    assert [each["inputs"] for each in components.values()] == ["real"] * 7


def test_whisper_exports_verifies_and_says_what_pytorch_says():
    assert len(export("openai/whisper-tiny", "raw")["models"]) == 3
    components = onnxsmith.optimize("raw", "fast", require_verified=True).report["components"]
    assert [each["inputs"] for each in components.values()] == ["real"] * 3
    features = torch.tensor(np.load("raw/encoder_model.samples/1.npz")["input_features"])
    clients = (
        transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny"),
        ORTModelForSpeechSeq2Seq.from_pretrained("fast"),
    )
    wanted, got = (client.generate(features, max_new_tokens=8, language="en").tolist() for client in clients)
    assert got == wanted


def test_minilm_exports():
    assert export("sentence-transformers/all-MiniLM-L6-v2", "raw")["models"][0]["relative_error"] < 1e-4


def test_gpt2_exports():
    torch.manual_seed(0)
    transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=16, n_layer=2, n_head=2)).save_pretrained("torch")
    transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2").save_pretrained("torch")
    assert export("torch", "raw")["models"][0]["relative_error"] < 1e-4


def test_code_of_a_model_runs_only_when_trusted():
    Path("model").mkdir()
    config = {"model_type": "mine", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    Path("model/config.json").write_text(json.dumps(config))
    Path("model/own.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w')")
    with pytest.raises(onnxsmith.InputError, match="--trust-remote-code"):
        onnxsmith.export("model", "out")
    assert not Path("ran").exists()


def test_missing_weights_and_stray_lora_layers_are_refused():
    save_with_lora("sd15", ["unet"])
    lora = next(Path("lora").glob("*.safetensors"))
    save_file({name.replace("to_v", "to_w"): each for name, each in load_file(lora).items()}, "stray.safetensors")
    with pytest.raises(onnxsmith.InputError, match="to_w"):
        export("torch", "unet", only="unet", lora="stray.safetensors")
    weights = "torch/text_encoder/model.safetensors"
    kept = {name: each.clone() for name, each in load_file(weights).items() if "layers.1.mlp" not in name}
    save_file(kept, weights, {"format": "pt"})
    with pytest.raises(onnxsmith.InputError, match="are missing"):
        export("torch", "text", only="text_encoder")


def test_only_missing_weights_that_reach_an_output_are_refused():
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    transformers.ViTForImageClassification(transformers.ViTConfig(image_size=32, **sizes)).save_pretrained("vit")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained("vit")
    kept = {name: each.clone() for name, each in load_file("vit/model.safetensors").items() if "classifier" not in name}
    save_file(kept, "vit/model.safetensors", {"format": "pt"})
    with pytest.raises(onnxsmith.InputError, match=r"2 weights .* such as classifier"):
        export("vit", "refused")

    encoder = transformers.ViTModel(transformers.ViTConfig(image_size=32, **sizes), add_pooling_layer=False)
    decoder = transformers.TrOCRForCausalLM(
        transformers.TrOCRConfig(300, 8, decoder_layers=1, decoder_attention_heads=2, decoder_ffn_dim=8)
    )
    transformers.VisionEncoderDecoderModel(encoder=encoder, decoder=decoder).save_pretrained("no pooler")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained("no pooler")
    assert max(each["relative_error"] for each in export("no pooler", "out")["models"]) < 1e-4
