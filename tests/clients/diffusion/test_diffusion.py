"""optimum-onnx draws the same image from an optimized folder as from the original."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import small_pipelines
import torch
from optimum.onnxruntime import ORTDiffusionPipeline

EXECUTABLE = os.environ.get("ONNXSMITH_EXECUTABLE", Path(__file__).parents[3] / "build/release/onnxsmith")


@pytest.fixture(scope="module", params=[small_pipelines.stable_diffusion, small_pipelines.stable_diffusion_xl])
def original(request, tmp_path_factory):
    return small_pipelines.export(request.param, tmp_path_factory.mktemp(request.param.__name__))


@pytest.fixture(scope="module")
def wanted(original):
    return draw(original)


def optimize(source, output, *flags):
    words = [EXECUTABLE, "optimize", source, "-o", output, "--require-verified", "--require-fused", "--json", *flags]
    return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)


def draw(folder):
    pipeline = ORTDiffusionPipeline.from_pretrained(folder)
    noise = torch.randn(1, 4, 16, 24, generator=torch.Generator().manual_seed(1))
    return pipeline("a red boat", height=32, width=48, latents=noise, num_inference_steps=4, output_type="np").images


@pytest.mark.parametrize(
    ("flags", "limit"),
    [([], 1e-4), (["--precision", "fp16", "--keep-io-types"], 2e-2), (["--precision", "fp16"], 2e-2)],
)
def test_the_image_is_the_same(original, wanted, tmp_path, flags, limit):
    optimize(original, tmp_path / "out", *flags)
    error = np.abs(draw(tmp_path / "out") - wanted).max()
    print(f"largest difference {error:.1e}")
    assert wanted.std() > 0.05
    assert error < limit


def test_a_cuda_folder_made_portable_again_draws_the_same_image(original, wanted, tmp_path):
    report = optimize(original, tmp_path / "cuda", "--float16")
    assert report["components"]["unet"]["inputs"] == "made up from the pipeline"
    assert "com.microsoft::NhwcConv" in report["components"]["vae_decoder"]["operators_after"]
    optimize(tmp_path / "cuda", tmp_path / "cpu", "--precision", "fp32")
    assert np.abs(draw(tmp_path / "cpu") - wanted).max() < 2e-2
