"""What a name on the hub brings is enough to export it. A folder stands in for the hub."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import diffusers
import huggingface_hub
import numpy as np
import onnxruntime
import onnxsmith
import pytest
import sentencepiece
import torch
import transformers
from in_process import export
from onnxsmith import _hub
from onnxsmith._export import plan
from saved_checkpoints import SIZES, T5, save_pipeline, save_tokenizer, small

SNAPSHOT = Path("cache/models--me--model/snapshots", "a" * 40)


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    def files():
        return [str(path.relative_to("hub")) for path in Path("hub").rglob("*") if path.is_file()]

    def snapshot_download(repository, revision, allow_patterns):
        for name in huggingface_hub.utils.filter_repo_objects(files(), allow_patterns=allow_patterns):
            (SNAPSHOT / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path("hub", name), SNAPSHOT / name)
        (SNAPSHOT / "../../refs").mkdir(exist_ok=True)
        (SNAPSHOT / "../../refs/main").write_text(SNAPSHOT.name)
        return str(SNAPSHOT.absolute())

    def model_info(repository, revision):
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=name) for name in files()])

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("cache").absolute()))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    with torch.no_grad():
        yield


def execute(name, **feeds):
    session = onnxruntime.InferenceSession(f"out/{name}.onnx")
    return session.run(None, {each.name: feeds[each.name].numpy() for each in session.get_inputs()})[0]


def test_each_part_of_a_pipeline_comes_in_its_most_precise_variant():
    save_pipeline(Path("saved"))
    pipeline = diffusers.DiffusionPipeline.from_pretrained("saved").to(torch.float16)
    pipeline.save_pretrained("hub", variant="fp16")
    shutil.copy("saved/vae/diffusion_pytorch_model.safetensors", "hub/vae")
    for name in ("whole.safetensors", "unet/diffusion_pytorch_model.non_ema.safetensors", "unet/pytorch_model.bin"):
        Path("hub", name).touch()
    export("me/model")
    assert sorted(str(path.relative_to(SNAPSHOT)) for path in SNAPSHOT.rglob("*model.*")) == [
        "text_encoder/model.fp16.safetensors",
        "unet/diffusion_pytorch_model.fp16.safetensors",
        "vae/diffusion_pytorch_model.safetensors",
    ]
    ids, latents, time = torch.tensor([[10, 3, 5, 11]]), torch.randn(1, 4, 6, 10), torch.tensor(500.0)
    states = pipeline.text_encoder.float()(ids).last_hidden_state
    np.testing.assert_allclose(execute("text_encoder/model", input_ids=ids), states, atol=1e-4)
    got = execute("unet/model", sample=latents, timestep=time, encoder_hidden_states=states)
    np.testing.assert_allclose(got, pipeline.unet.float()(latents, time, states).sample, atol=1e-4)
    wanted = diffusers.AutoencoderKL.from_pretrained("saved/vae").decode(latents).sample
    np.testing.assert_allclose(execute("vae_decoder/model", latent_sample=latents), wanted, atol=1e-4)


def test_shards_in_fp16_are_downloaded_once(monkeypatch):
    model = small("BertForMaskedLM", SIZES).half()
    model.save_pretrained("hub", variant="fp16", max_shard_size="30KB")
    save_tokenizer("hub")
    export("me/model")
    assert len(list(SNAPSHOT.glob("*fp16*.safetensors"))) > 1
    ids = torch.randint(3, 300, (1, 9))
    got = execute("model", input_ids=ids, attention_mask=torch.ones_like(ids), token_type_ids=0 * ids)
    np.testing.assert_allclose(got, model.float()(ids).logits, atol=2e-4)
    shutil.rmtree("hub")
    assert plan.local_folder("me/model") == SNAPSHOT.absolute()
    # Offline, what another program has downloaded is taken as it is.
    (SNAPSHOT / _hub.COMPLETE).unlink()
    monkeypatch.setattr(huggingface_hub, "model_info", mock.Mock(side_effect=ConnectionError))
    assert plan.local_folder("me/model") == SNAPSHOT.absolute()


def train_pieces(*names):
    lines = iter(["a photograph of a red boat on a calm lake at sunrise, with mountains and forest", "the cat is here"])
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=lines, model_prefix="pieces", vocab_size=26, minloglevel=2, **ids
    )
    for name in names:
        shutil.copyfile("pieces.model", Path("hub", name))
    return sentencepiece.SentencePieceProcessor("pieces.model")


@pytest.mark.parametrize("family", ["Marian", "T5"])
def test_a_tokenizer_that_is_only_sentencepiece_files(family):
    if family == "T5":
        model, names = small("T5ForConditionalGeneration", T5), ["spiece.model"]
    else:
        sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
        settings = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()}
        settings |= {"vocab_size": 300, "d_model": 16, "pad_token_id": 0, "decoder_start_token_id": 0}
        torch.manual_seed(0)
        model = transformers.MarianMTModel(transformers.MarianConfig(**settings, init_std=0.3)).eval()
        names = ["source.spm", "target.spm"]
    model.save_pretrained("hub")
    pieces = train_pieces(*names)
    if family == "Marian":
        Path("hub/vocab.json").write_text(json.dumps({pieces.id_to_piece(i): i for i in range(len(pieces))}))
    Path("hub/tokenizer_config.json").write_text(json.dumps({"tokenizer_class": f"{family}Tokenizer"}))
    export("me/model")
    assert Path("out/decoder_with_past_model.onnx").exists()
    assert all(Path("out", name).read_bytes() == Path("pieces.model").read_bytes() for name in names)
    inputs = transformers.AutoTokenizer.from_pretrained("out")("a red cat", return_tensors="pt")
    assert inputs.input_ids.tolist() == [[*pieces.encode("a red cat"), 1]]
    states = torch.tensor(execute("encoder_model", **inputs))
    feeds = {"encoder_hidden_states": states, "encoder_attention_mask": inputs.attention_mask}
    wanted = model(**inputs, decoder_input_ids=inputs.input_ids).logits
    np.testing.assert_allclose(execute("decoder_model", input_ids=inputs.input_ids, **feeds), wanted, atol=2e-4)


def test_a_pickle_is_not_downloaded():
    Path("hub").mkdir()
    for name in ("config.json", "pytorch_model.bin"):
        Path("hub", name).touch()
    with pytest.raises(onnxsmith.InputError, match=r"me/model: it has no safetensors .* a pickle is not downloaded"):
        export("me/model")
