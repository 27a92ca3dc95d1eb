"""Whisper against PyTorch. $ONNXSMITH_SAVING_PYTHON names a Python with transformers 4, which saves checkpoints too."""

import json
import re
import shutil
import subprocess
import wave
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxruntime_genai as genai
import onnxsmith
import peft
import pytest
import torch
import transformers
from saved_whispers import IDS, SETTINGS, features_for, logits_of, whisper
from saving import SAVERS, saved_by

PROMPT = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return saved_by("saved_whispers.py", tmp_path_factory.mktemp("whispers"))


def start(model, inputs, **search):
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(**search)
    generator = genai.Generator(model, parameters)
    generator.set_inputs(inputs)
    return generator


def logits_in_steps(folder, features, prompt=4):
    """Of a prompt, and then of one token at a time, for each sound on its own."""
    model, all_rows = genai.Model(folder), []
    for sound, ids in zip(features, IDS.astype(np.int32), strict=True):
        inputs = genai.NamedTensors()
        inputs["audio_features"], inputs["input_ids"] = sound[None], ids[None, :prompt]
        generator = start(model, inputs, max_length=24)
        rows = [generator.get_output("logits")]
        for token in ids[prompt:]:
            generator.append_tokens([token])
            rows.append(generator.get_logits())
        all_rows.append(np.concatenate(rows, axis=1))
    return np.concatenate(all_rows)


@pytest.mark.parametrize("version", SAVERS)
@pytest.mark.parametrize("name", SETTINGS)
def test_logits_match_pytorch(saved, name, version):
    if not SAVERS[version]:
        pytest.skip("no transformers 4")
    folder = saved / version / name
    done = onnxsmith.import_checkpoint(folder, "out", precision="fp32")
    assert done.verified
    assert not [warning for warning in done.warnings if "config.json: " in warning]
    logits = logits_in_steps("out", np.load(folder / "features.npy"))
    np.testing.assert_allclose(logits, np.load(folder / "logits.npy"), atol=1e-4, rtol=0)


def test_int8_stays_close_when_the_embeddings_share_a_large_mean():
    model = whisper("usual")
    model.proj_out.weight.data += 3 * torch.randn(32)
    model.model.save_pretrained("checkpoint")  # without the prefix and the head
    np.save("sounds.npy", features_for(model))
    assert onnxsmith.import_checkpoint("checkpoint", "out", precision="int8", data="sounds.npy").verified
    errors = logits_in_steps("out", features_for(model)) - logits_of(model)
    assert errors.std(axis=2).max() < 0.03  # a softmax does not feel what all tokens have in common
    assert np.abs(errors).max() < 0.02 * np.abs(logits_of(model)).max()


def test_an_adapter_is_merged(saved):
    settings = peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj", "fc2"], init_lora_weights=False)
    adapted = peft.get_peft_model(whisper("usual"), settings).eval()
    adapted.save_pretrained("adapter")
    onnxsmith.import_checkpoint(saved / "5/usual", "out", precision="fp32", lora="adapter", verify=False)
    np.testing.assert_allclose(logits_in_steps("out", features_for(adapted)), logits_of(adapted), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("file", "change", "options", "message"),
    [
        ("config.json", {"architectures": ["WhisperForAudioClassification"]}, {}, "only WhisperForConditional"),
        ("config.json", {"max_source_positions": 500}, {}, "takes only 1500"),
        ("config.json", {"activation_function": "mish"}, {}, "does not implement"),
        ("config.json", {"decoder_attention_heads": 5}, {}, "must divide d_model"),
        ("config.json", {"encoder_layers": 1}, {}, "no place for the tensor 'model.encoder.layers.1"),
        ("preprocessor_config.json", {"hop_length": 320}, {}, "implements only 160"),
        (
            "processor_config.json",
            {"feature_extractor": {"feature_size": 128}},
            {},
            "num_mel_bins in config.json is 80",
        ),
        ("config.json", {}, {"prune_lm_head": True}, "is for language models"),
        ("config.json", {}, {"method": "calibrated"}, "calibrated on speech"),
    ],
)
def test_refusals(saved, file, change, options, message):
    path = Path(shutil.copytree(saved / "5/usual", "checkpoint"), file)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | change))
    with pytest.raises(onnxsmith.InputError, match=message):
        onnxsmith.import_checkpoint("checkpoint", "out", **options)
    assert not Path("out").exists()


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    """Sounds at 22 kHz, and what PyTorch hears in them."""
    folder = tmp_path_factory.mktemp("speech")
    checkpoint = huggingface_hub.snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "*.safetensors"])
    model = transformers.WhisperForConditionalGeneration.from_pretrained(checkpoint)
    processor, heard = transformers.WhisperProcessor.from_pretrained(checkpoint), {}
    for number, sentence in enumerate(
        ["Please put the book back on the table when you have finished.", "The weather is very nice this morning."]
    ):
        file = str(folder / f"{number}.wav")
        subprocess.run(["espeak-ng", "-s", "140", "-w", file, sentence], check=True)
        with wave.open(file) as sound:
            samples = np.frombuffer(sound.readframes(sound.getnframes()), "<i2") / 2**15
            ratio = 16000 / sound.getframerate()
        samples = np.fft.irfft(np.fft.rfft(samples), round(len(samples) * ratio)) * ratio
        features = processor(samples, sampling_rate=16000, return_tensors="pt").input_features
        heard[file] = processor.decode(model.generate(features, language="en")[0], skip_special_tokens=True)
    return heard


def transcripts(folder, files, **search):
    model = genai.Model(folder)
    processor = model.create_multimodal_processor()
    inputs = processor([PROMPT] * len(files), audios=genai.Audios.open(*files))
    generator = start(model, inputs, batch_size=len(files), max_length=40, **search)
    while not generator.is_done():
        generator.generate_next_token()
    return [processor.decode(generator.get_sequence(row)) for row in range(len(files))]


def words(texts):
    return [re.findall(r"\w+", text.lower()) for text in texts]


def test_whisper_tiny_transcribes_as_pytorch_does(spoken):
    onnxsmith.import_checkpoint("hf://openai/whisper-tiny", "out", precision="fp32", verify=False)
    assert transcripts("out", list(spoken)) == list(spoken.values())
    first = list(spoken)[:1]
    assert words(transcripts("out", first, num_beams=2)) == words([spoken[first[0]]])


def test_whisper_tiny_hears_the_same_words_by_default(spoken):
    done = onnxsmith.import_checkpoint("hf://openai/whisper-tiny", "out")
    assert done.verified
    assert not [warning for warning in done.warnings if "stay more precise" in warning]  # those would be slow
    assert words(transcripts("out", list(spoken))) == words(spoken.values())
