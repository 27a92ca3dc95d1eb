"""Sounds as --data. tests/clients/inputs compares the features with transformers'."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import parse, run, save
from text_models import fed


def tone(rate, seconds=0.5):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


def listener(shape="B,T", **settings):
    Path("preprocessor_config.json").write_text(json.dumps({"sampling_rate": 16000, "do_normalize": False} | settings))
    return save(parse(f"(float[{shape}] x) => (float[{shape}] y) {{ y = Identity(x) }}"), "m.onnx")


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("a.wav", 16000, 1, "PCM_16"),
        ("A.WAV", 44100, 2, "PCM_24"),
        ("a.flac", 48000, 2, None),
        ("a.wav", 8000, 1, "FLOAT"),
    ],
)
def test_any_rate_and_stereo_give_the_same_wave(name, rate, channels, subtype):
    soundfile.write(name, tone(rate)[:, None] * ([1.5, 0.5] if channels == 2 else 1), rate, subtype)
    (inputs,) = fed(listener(), name)
    np.testing.assert_allclose(inputs["x"][0, 200:-200], tone(16000)[200:-200], atol=1e-3)


def test_a_fixed_length_is_padded_after_normalising():
    soundfile.write("a.wav", tone(16000) + 0.25, 16000)
    wave = fed(listener("2,1,10000", do_normalize=True), "a.wav")[0]["x"]
    assert wave.shape == (2, 1, 10000) and not wave[..., 8000:].any()
    np.testing.assert_allclose([wave[..., :8000].mean(), wave[..., :8000].std()], [0, 1], atol=1e-3)


def test_a_spectrum_has_the_tone_in_its_band_and_a_folder_may_hold_transcripts():
    Path("clips/speaker").mkdir(parents=True)
    soundfile.write("clips/speaker/a.wav", tone(22050), 22050)
    Path("clips/transcripts.txt").write_text("a tone")
    (inputs,) = fed(listener("B,80,3000", feature_extractor_type="WhisperFeatureExtractor"), "clips")
    # The bands below 1 kHz are 37.2 Hz apart.
    assert inputs["x"][0, :, 10].argmax() == round(440 / 37.2) - 1
    assert np.ptp(inputs["x"][0, :, 60:]) == 0


def test_what_cannot_be_used_is_named():
    def complaint(model):
        return run("run", model, "--data", "a.wav", status=2).stderr

    Path("a.wav").write_text("<html>")
    assert "a.wav: it is no WAV" in complaint(listener())
    soundfile.write("a.wav", np.zeros(0), 16000)
    assert "a.wav: it holds no sound" in complaint(listener())
    soundfile.write("a.wav", tone(16000), 16000)
    assert "ASTFeatureExtractor" in complaint(listener(feature_extractor_type="ASTFeatureExtractor"))
    Path("preprocessor_config.json").unlink()
    assert "sampling_rate" in complaint("m.onnx")
