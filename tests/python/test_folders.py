import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
from conftest import EXECUTABLE, linear, parse, report, run, save

HALF = onnx.TensorProto.FLOAT16


def with_weights(model, **shapes):
    for seed, (name, shape) in enumerate(shapes.items()):
        values = np.random.default_rng(seed).standard_normal(shape, np.float32) / 4
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model


@pytest.fixture
def pipeline():
    """Its text encoder gives values so large that the denoiser overflows, which noise would not show."""
    encoder = """(int64[B,S] input_ids) => (float[B,S,32] last_hidden_state) <float k = {4000}>
        { rows = Gather(table, input_ids)  last_hidden_state = Mul(rows, k) }"""
    unet = """(float[B,32] sample, float[B,S,32] encoder_hidden_states) => (float[B,S,32] out, float[B,32] other)
        <float k = {0.001}> { h = MatMul(encoder_hidden_states, w)  a = Abs(h)  p = Mul(h, a)  out = Mul(p, k)
        other = Relu(sample) }"""
    save(with_weights(parse(encoder), table=(9, 32)), "sd/text_encoder/model.onnx")
    save(with_weights(parse(unet), w=(32, 32)), "sd/unet/model.onnx", external=True)
    save(linear(), "sd/vae_decoder/model.onnx")
    files = {
        "model_index.json": {
            "_class_name": "OnnxStableDiffusionPipeline",
            "text_encoder": ["diffusers", "OnnxRuntimeModel"],
            "unet": ["diffusers", "OnnxRuntimeModel"],
            "vae": ["diffusers", "AutoencoderKL"],
            "tokenizer": ["transformers", "CLIPTokenizer"],
            "scheduler": ["diffusers", "PNDMScheduler"],
            "safety_checker": [None, None],
        },
        "tokenizer/vocab.json": {"a</w>": 1, "<|startoftext|>": 7, "<|endoftext|>": 8},
        "scheduler/scheduler_config.json": {"lambda_min_clipped": float("-inf")},
        "vae_decoder/config.json": {"force_upcast": True},
    }
    for name, content in files.items():
        Path("sd", name).parent.mkdir(exist_ok=True)
        Path("sd", name).write_text(json.dumps(content))
    return Path("sd")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def edit_index(folder, **entries):
    path = folder / "model_index.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


def test_the_pipeline_scripts_command_line_works(pipeline):
    before = contents(pipeline)
    result = report("optimize", "-i", "sd/", "-o", "out/", "--float16", "--inspect", "--disable_packed_qkv")
    assert (result["target"], result["verified"]) == ("cuda", True)
    assert list(result["components"]) == ["text_encoder", "unet", "vae_decoder"]
    assert contents(pipeline) == before
    after = contents("out")
    assert after.keys() == before.keys()
    assert all(after[name] == before[name] for name in before if ".onnx" not in name)
    assert onnx.load("out/vae_decoder/model.onnx").graph.input[0].type.tensor_type.elem_type == HALF
    assert sorted(path.name for path in Path().iterdir()) == ["out", "sd"]


def test_inputs_come_from_the_components_before(pipeline):
    alone = report("optimize", "sd/unet/model.onnx", "-o", "unet.onnx", "--precision", "fp16")
    assert (alone["inputs"], alone["fp16"]["kept_in_fp32"]) == ("made up", [])
    unet = report("optimize", pipeline, "-o", "out", "--float16")["components"]["unet"]
    assert unet["inputs"] == "made up from the pipeline"
    assert "beyond the limit of fp16" in unet["fp16"]["kept_in_fp32"][0]["reason"]


def test_data_and_pins_go_to_their_components(pipeline):
    Path("data").mkdir()
    np.savez("data/vae_decoder.npz", x=np.ones((2, 64), np.float32))
    result = report("optimize", pipeline, "-o", "out", "--data", "data", "--dim", "B=1", "--shape", "unet:sample=1x32")
    assert result["components"]["vae_decoder"]["inputs"] == "real"
    assert onnxsmith.inspect("out/text_encoder/model.onnx").inputs[0].shape == [1, "S"]
    assert "no model in the folder has 'Z'" in run("optimize", pipeline, "-o", "o", "--dim", "Z=1", status=2).stderr
    assert "vae_decoder" in run("optimize", pipeline, "-o", "o", "--data", "data/vae_decoder.npz", status=2).stderr


def test_forced_operators(pipeline):
    words = ["optimize", pipeline, "-o", "out", "--float16", "--force_fp32_ops"]
    for entry in ["unet", "unet:", ":Conv", "unet:Conv:Add"]:
        assert "COMPONENT:OPERATOR" in run(*words, entry, status=2).stderr
    result = report(*words, "vae_decoder:MatMul", "unet:Attention", "unnet:Relu")
    kept = result["components"]["vae_decoder"]["fp16"]["kept_in_fp32"]
    assert "MatMul is forced to fp32" in [each["reason"] for each in kept]
    assert result["components"]["text_encoder"]["fp16"]["kept_in_fp32"] == []
    assert ["matches nothing" in each for each in result["warnings"]] == [True, True]
    assert "did you mean 'unet'" in result["warnings"][1]


def test_a_missing_or_damaged_component_is_refused_before_work(pipeline):
    edit_index(pipeline, text_encoder_2=["transformers", "CLIPTextModelWithProjection"])
    assert "text_encoder_2" in run("optimize", pipeline, "-o", "out", status=2).stderr
    edit_index(pipeline, text_encoder_2=[None, None])
    Path("sd/vae_decoder/model.onnx").write_text("version https://git-lfs")
    assert "vae_decoder/model.onnx" in run("optimize", pipeline, "-o", "out", status=2).stderr
    Path("sd/model_index.json").write_text("{\n oops")
    assert "line 2" in run("optimize", pipeline, "-o", "out", status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["sd"]


def test_a_failed_check_leaves_the_old_output(pipeline):
    run("optimize", pipeline, "-o", "out")
    Path("out/notes").write_text("")
    before = contents("out")
    assert "--overwrite" in run("optimize", pipeline, "-o", "out", status=2).stderr
    failed = report("optimize", pipeline, "-o", "out", "--overwrite", "--float16", "--no-calibrate", status=3)
    assert (failed["output"], failed["verified"]) == (None, False)
    assert contents("out") == before
    run("optimize", pipeline, "-o", "out", "--overwrite")
    assert contents("out") == before
    assert sorted(path.name for path in Path().iterdir()) == ["out", "sd"]


@pytest.mark.parametrize("output", ["sd", ".", "sd/../sd/", "out.onnx"])
def test_the_input_is_never_replaced(pipeline, output):
    before = contents(pipeline)
    run("optimize", pipeline, "-o", output, "--overwrite", status=2)
    assert contents(pipeline) == before


def test_an_output_that_is_part_of_the_input_is_refused(pipeline):
    before = contents(pipeline)
    run("optimize", pipeline, "-o", "sd/tokenizer", "--overwrite", status=2)
    assert contents(pipeline) == before


def test_any_folder_of_models_works():
    save(linear(), "models/.cache/a")
    save(linear(seed=1), "models/deep/er/b.onnx")
    Path("models/a.onnx").symlink_to(".cache/a")
    result = onnxsmith.optimize("models", "out", precision="fp16", memory_limit="1G")
    assert result.verified
    assert list(result.report["components"]) == ["a", "deep/er"]
    assert sorted(contents("out")) == ["a.onnx", "deep/er/b.onnx"]


def test_an_sdxl_client_is_told_not_to_upcast(pipeline):
    edit_index(pipeline, _class_name="StableDiffusionXLPipeline")
    run("optimize", pipeline, "-o", "out", "--float16")
    assert json.loads(Path("out/vae_decoder/config.json").read_text()) == {"force_upcast": False}


def test_an_interrupted_run_leaves_nothing():
    for number in range(40):
        save(linear(seed=number), f"models/{number}/model.onnx")
    # A test run in the background would pass on that it ignores the signal.
    command = ["env", "--default-signal=INT", EXECUTABLE, "optimize", "models", "-o", "out"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(files for top, _, files in os.walk(".") if ".onnxsmith-" in top):
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
    assert process.returncode != 0
    assert [path.name for path in Path().iterdir()] == ["models"]


def test_a_model_larger_than_the_memory_limit_is_checked():
    layers = 24
    body = " ".join(f"m{i} = MatMul(h{i}, w{i})  h{i + 1} = Tanh(m{i})" for i in range(layers))
    model = parse(f"(float[N,2048] h0) => (float[N,2048] h{layers}) {{ {body} }}")
    for i in range(layers):
        values = np.random.default_rng(i).standard_normal((2048, 2048), np.float32) / 45
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, f"w{i}"))
    save(model, "large.onnx", external=True)
    assert report("optimize", "large.onnx", "-o", "out.onnx", "--precision", "fp16", "--memory-limit", "350M")[
        "verified"
    ]


@pytest.mark.parametrize("size", ["2", "-1G", "lots", "2X", "nan"])
def test_a_bad_memory_limit_is_refused(size):
    assert "--memory-limit" in run("optimize", "in.onnx", "-o", "out.onnx", f"--memory-limit={size}", status=2).stderr
