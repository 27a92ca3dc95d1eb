"""The tensors that --data makes, against transformers' own tokenizers and processors."""

import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile
import soxr
import transformers
from onnxsmith import _executable
from PIL import Image, ImageOps

TOKENS = "int64[B,S] input_ids, int64[B,S] attention_mask, int64[B,S] token_type_ids"
ODD = ["Ünïcödé, 中文 and emoji 🙂 [SEP] <|endoftext|>", "It's   SPACED\u00a0out, isn't it? 1,234.5", "long " * 3000]


def fed(inputs, data, processor):
    """What a model with these inputs gets, for each set."""
    names = [each.split()[1] for each in inputs.split(", ")]
    outputs = ", ".join(f"{each}_seen" for each in inputs.split(", "))
    nodes = " ".join(f"{name}_seen = Identity({name})" for name in names)
    header = '<ir_version: 8, opset_import: ["": 17]>'
    onnx.save(onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {{ {nodes} }}"), "m.onnx")
    words = ["run", "m.onnx", "--data", data, "--processor", processor, "-o", "fed"]
    subprocess.run([_executable.executable(), *words], check=True, env=_executable.environment())
    return [
        {
            name: onnx.numpy_helper.to_array(onnx.load_tensor(f"fed/test_data_set_{n}/input_{i}.pb"))
            for i, name in enumerate(names)
        }
        for n in range(len(list(Path("fed").iterdir())))
    ]


def assert_same(sets, wanted, tolerance=0):
    for got, reference in zip(sets, wanted, strict=True):
        for name in got.keys() & reference.keys():
            assert got[name].shape == np.shape(reference[name])
            np.testing.assert_allclose(got[name], reference[name], atol=tolerance, rtol=0)


def in_batches(tokenizer, texts, **options):
    batches = [texts[i : i + 8] for i in range(0, len(texts), 8)]
    return [tokenizer(each, padding=True, truncation=True, return_tensors="np", **options) for each in batches]


@pytest.mark.parametrize(
    ("name", "length"),
    [("sentence-transformers/all-MiniLM-L6-v2", 256), ("Xenova/all-MiniLM-L6-v2", 512), ("dslim/bert-base-NER", 512)],
)
def test_texts(name, length, sentences):
    Path("a.txt").write_text("\n".join(sentences + ODD))
    wanted = in_batches(transformers.AutoTokenizer.from_pretrained(name), sentences + ODD, max_length=length)
    assert_same(fed(TOKENS, "a.txt", name), wanted)


def test_pairs(pairs):
    name, records = "cross-encoder/ms-marco-MiniLM-L6-v2", [*pairs, (ODD[0], ODD[2])]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert_same(fed(TOKENS, "a.jsonl", name), in_batches(transformers.AutoTokenizer.from_pretrained(name), records))


def test_chats(chats):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    records = [*chats, chats[0][:1], [{"role": "system", "content": ODD[0]}, *chats[1]]]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    apply = transformers.AutoTokenizer.from_pretrained(name).apply_chat_template
    wanted = [
        apply(each, add_generation_prompt=len(each) == 1, return_dict=True, return_tensors="np") for each in records
    ]
    assert_same(fed(TOKENS, "a.jsonl", name), wanted)


@pytest.mark.parametrize("kind", ["GPT2", "Roberta", "CLIP"])
def test_vocabulary_and_merges_without_a_tokenizer_file(kind, sentences):
    if not hasattr(transformers, f"{kind}TokenizerFast") or transformers.__version__ >= "5":
        pytest.skip("transformers 5 no longer reads these files alone in the same way")
    import huggingface_hub

    files = [huggingface_hub.hf_hub_download("openai-community/gpt2", name) for name in ("vocab.json", "merges.txt")]
    tokenizer = getattr(transformers, f"{kind}Tokenizer")(
        *files, bos_token="!", eos_token="#", cls_token="!", sep_token="#", pad_token="<|endoftext|>"
    )
    tokenizer.save_pretrained("saved")
    Path("a.txt").write_text("\n".join(sentences))
    assert_same(
        fed(TOKENS, "a.txt", "saved"), in_batches(transformers.AutoTokenizer.from_pretrained("saved"), sentences)
    )


def pictures_by(processor, files):
    Path("photos").mkdir()
    for number, size in enumerate([(333, 500), (640, 427), (1500, 301), (225, 224), (90, 71)]):
        exif = Image.Exif()
        exif[0x0112] = [1, 6, 3, 8, 2][number]
        Image.open(files / "photos/00.jpg").resize(size).save(f"photos/{number}.jpg", exif=exif)
    upright = [ImageOps.exif_transpose(Image.open(each)) for each in sorted(Path("photos").iterdir())]
    return [processor(each, return_tensors="pt") for each in upright]


PIXELS = "float[B,3,H,W] pixel_values"
BY_PILLOW = {"use_fast": False} if transformers.__version__ < "5" else {"backend": "pil"}


@pytest.mark.parametrize("name", ["google/vit-base-patch16-224", "microsoft/resnet-50", "facebook/detr-resnet-50"])
def test_pictures(name, files):
    wanted = pictures_by(transformers.AutoImageProcessor.from_pretrained(name, **BY_PILLOW), files)
    inputs = PIXELS + (", int64[B,H,W] pixel_mask" if "detr" in name else "")
    assert_same(fed(inputs, "photos", name), wanted, 1e-6)


KINDS = (
    "Beit Bit Blip CLIP ConditionalDetr ConvNext DeformableDetr DeiT Detr DPT MobileNetV1 MobileNetV2 MobileViT RTDetr"
)


@pytest.mark.parametrize("is_silent", [False, True])
@pytest.mark.parametrize("kind", [*KINDS.split(), "Segformer", "Siglip", "ViT"])
def test_each_kind_of_image_processor(kind, is_silent, files):
    if transformers.__version__ >= "5":
        pytest.skip("published files rely on the defaults of transformers 4")
    processor = getattr(transformers, f"{kind}ImageProcessor")()
    processor.save_pretrained("saved")
    if is_silent:
        Path("saved/preprocessor_config.json").write_text(json.dumps({"image_processor_type": f"{kind}ImageProcessor"}))
    wanted = pictures_by(processor, files)
    assert_same(fed(PIXELS, "photos", "saved"), wanted, 1e-6)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("openai/whisper-tiny", "float[B,F,T] input_features"),
        ("facebook/wav2vec2-base-960h", "float[B,T] input_values"),
    ],
)
def test_sounds(name, inputs, files):
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    waves = [soundfile.read(each, dtype="float32") for each in sorted((files / "speech").iterdir())]
    wanted = [extractor(soxr.resample(*each, 16000), sampling_rate=16000, return_tensors="np") for each in waves]
    assert_same(fed(inputs, files / "speech", name), wanted, 1e-4)
