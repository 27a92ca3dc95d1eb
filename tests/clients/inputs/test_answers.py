"""One command on raw files; the result loads in its usual client, and the client gives the printed quality."""

import re

import numpy as np
import onnxruntime
import onnxruntime_genai as genai
import onnxsmith
import pytest
import sentence_transformers
import soundfile
import soxr
import torch
import transformers
from optimum.onnxruntime import ORTModelForCTC, ORTModelForImageClassification, ORTModelForSpeechSeq2Seq
from PIL import Image


def quantized(source, data, **options):
    """Measured by the clients' own release of ONNX Runtime."""
    result = onnxsmith.optimize(source, "out", precision="int8", data=data, runtime=onnxruntime.__path__[0], **options)
    print(result.summary)
    assert result.verified
    return result.report["quality"]


def exported(name):
    onnxsmith.export(name, "exported")
    return "exported"


def test_an_embedder(files, sentences):
    def neighbours(model):
        vectors = model.encode(sentences, normalize_embeddings=True)
        return [set(row[1:11]) for row in np.argsort(-vectors @ vectors.T)]

    quality = quantized("hf://Xenova/all-MiniLM-L6-v2", files / "texts.txt")
    wanted = neighbours(sentence_transformers.SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2"))
    got = neighbours(sentence_transformers.SentenceTransformer("out", backend="onnx"))
    same = np.mean([len(a & b) / 10 for a, b in zip(wanted, got, strict=True)])
    print(same)
    assert (quality["task"], quality["agreement"]) == ("neighbours", pytest.approx(same, abs=0.01))


def test_a_reranker(files, pairs):
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    quality = quantized(exported(name), files / "pairs.jsonl")
    models = [sentence_transformers.CrossEncoder(name), sentence_transformers.CrossEncoder("out", backend="onnx")]
    scores = [each.predict(pairs, activation_fn=torch.nn.Identity()) for each in models]
    before, after = (each.reshape(-1, 8, 1) > each.reshape(-1, 1, 8) for each in scores)
    print(after[before].mean())
    assert (quality["task"], quality["agreement"]) == ("ranking", pytest.approx(after[before].mean(), abs=0.01))


def agreement_and_divergence(wanted, got):
    p, q = (torch.cat(each).double().log_softmax(-1) for each in (wanted, got))
    return float((p.argmax(-1) == q.argmax(-1)).double().mean()), float((p.exp() * (p - q)).sum(-1).mean())


@torch.no_grad()
def test_a_classifier(files):
    name = "microsoft/resnet-50"
    quality = quantized(exported(name), files / "photos")
    processor = transformers.AutoImageProcessor.from_pretrained("out")
    pictures = [processor(Image.open(each), return_tensors="pt") for each in sorted((files / "photos").iterdir())]
    models = [
        transformers.AutoModelForImageClassification.from_pretrained(name),
        ORTModelForImageClassification.from_pretrained("out"),
    ]
    same, divergence = agreement_and_divergence(*([model(**each).logits for each in pictures] for model in models))
    print(same, divergence)
    assert (quality["task"], quality["agreement"]) == ("classes", pytest.approx(same))
    assert quality["kl_divergence"] == pytest.approx(divergence, rel=0.02)


def word_error_rate(wanted, got):
    errors = words = 0
    for texts in zip(wanted, got, strict=True):
        a, b = (re.findall(r"[\w']+", text.lower()) for text in texts)
        costs = np.add.outer(np.arange(len(a) + 1), np.arange(len(b) + 1))
        for i, j in np.ndindex(len(a), len(b)):
            costs[i + 1, j + 1] = min(costs[i, j + 1] + 1, costs[i + 1, j] + 1, costs[i, j] + (a[i] != b[j]))
        errors, words = errors + costs[-1, -1], words + len(a)
    print(errors / words)
    return errors / words


def heard(files):
    processor = transformers.AutoProcessor.from_pretrained("out")
    waves = [
        soxr.resample(*soundfile.read(each, dtype="float32"), 16000) for each in sorted((files / "speech").iterdir())
    ]
    return processor, [processor(each, sampling_rate=16000, return_tensors="pt") for each in waves]


@pytest.mark.parametrize("source", ["hf://Xenova/whisper-tiny", "openai/whisper-tiny"], ids=["merged", "with past"])
def test_whisper(source, files):
    is_merged = source.startswith("hf://")
    quality = quantized(source if is_merged else exported(source), files / "speech")
    processor, inputs = heard(files)
    original = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    result = ORTModelForSpeechSeq2Seq.from_pretrained("out", **({"subfolder": "onnx"} if is_merged else {}))
    texts = [
        [processor.decode(model.generate(**each)[0], skip_special_tokens=True) for each in inputs]
        for model in (original, result)
    ]
    assert quality["word_error_rate"] == pytest.approx(word_error_rate(*texts))


@torch.no_grad()
def test_wav2vec2(files):
    name = "facebook/wav2vec2-base-960h"
    quality = quantized(exported(name), files / "speech")
    processor, inputs = heard(files)
    models = [transformers.AutoModelForCTC.from_pretrained(name), ORTModelForCTC.from_pretrained("out")]
    texts = [[processor.decode(model(**each).logits[0].argmax(-1)) for each in inputs] for model in models]
    assert quality["word_error_rate"] == pytest.approx(word_error_rate(*texts))


@torch.no_grad()
def test_a_chat_model(files, chats):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    package = onnxsmith.import_checkpoint(f"hf://{name}", "out", data=files / "chats.jsonl")
    print(package.summary)
    model, tokenizer = genai.Model("out"), transformers.AutoTokenizer.from_pretrained(name)
    original = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def logits(ids):
        generator = genai.Generator(model, genai.GeneratorParams(model))
        generator.append_tokens(ids)
        return torch.tensor(generator.get_output("logits")[0])

    rows = [tokenizer.apply_chat_template(each, return_dict=True)["input_ids"] for each in chats]
    same, divergence = agreement_and_divergence(
        [original(torch.tensor([each])).logits[0] for each in rows], [logits(each) for each in rows]
    )
    print(same, divergence)
    quality = package.report["quality"]
    assert (quality["task"], quality["agreement"]) == ("tokens", pytest.approx(same, abs=0.01))
    assert quality["kl_divergence"] == pytest.approx(divergence, rel=0.05)
