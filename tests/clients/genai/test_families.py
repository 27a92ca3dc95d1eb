"""Each family against PyTorch. $ONNXSMITH_SAVING_PYTHON names a Python with transformers 4, which saves them too."""

import itertools
import json
from pathlib import Path

import numpy as np
import onnxruntime
import onnxruntime_genai as genai
import onnxsmith
import peft
import pytest
import torch
from safetensors.torch import load_file
from saved_families import FAMILIES, IDS, model_of
from saving import SAVERS, saved_by
from small_checkpoints import VOCABULARY, decoder
from test_genai import assert_follows, start, without_gradients  # noqa: F401


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return saved_by("saved_families.py", tmp_path_factory.mktemp("families"))


def logits_in_steps(folder, prompt=9):
    """Of a prompt that is longer than the windows, and then of one token at a time."""
    generator = start(genai.Model(folder), 64)
    generator.append_tokens(IDS[0, :prompt])
    rows = [generator.get_output("logits")]
    for token in IDS[0, prompt:]:
        generator.append_tokens([token])
        rows.append(generator.get_logits())
    return np.concatenate(rows, axis=1)


@pytest.mark.parametrize("version", SAVERS)
@pytest.mark.parametrize("name", FAMILIES)
def test_logits_match_pytorch(saved, name, version):
    if version == "4" and (not SAVERS["4"] or name.startswith("ministral3")):
        pytest.skip("no transformers 4 that has this family")
    done = onnxsmith.import_checkpoint(saved / version / name, "out", precision="fp32")
    assert done.verified
    assert not [warning for warning in done.warnings if "config.json: " in warning]
    np.testing.assert_allclose(
        logits_in_steps("out"), np.load(saved / version / name / "logits.npy"), atol=1e-4, rtol=0
    )
    generator = start(genai.Model("out"), 12)
    generator.append_tokens(IDS[0, :9])
    generator.generate_next_token()
    assert generator.get_sequence(0)[9] == np.load(saved / version / name / "logits.npy")[0, 8].argmax()


@pytest.mark.parametrize("name", ["granite", "phi-tied", "mixtral", "qwen3-moe", "gpt-oss"])
def test_quantized_families_stay_close(saved, name):
    assert onnxsmith.import_checkpoint(saved / "5" / name, "out", precision="int8").verified
    errors = np.abs(logits_in_steps("out") - np.load(saved / "5" / name / "logits.npy")).max(axis=2)
    assert np.median(errors) < 0.25  # a token whose choice of experts tips over is further off


@pytest.mark.parametrize("precision", ["int4", "int8"])
@pytest.mark.parametrize("name", ["mixtral-many", "qwen3-moe-many", "gpt-oss-many"])
def test_the_kernel_for_experts_computes_what_they_do_one_by_one(saved, name, precision):
    assert onnxsmith.import_checkpoint(saved / "5" / name, "packed", precision=precision, max_error=1).verified
    onnxsmith.import_checkpoint(saved / "5" / name, "apart", precision=precision, runtime_version="1.26", verify=False)
    assert onnxsmith.inspect("packed/model.onnx").operators["com.microsoft::QMoE"] == 2
    assert "com.microsoft::QMoE" not in onnxsmith.inspect("apart/model.onnx").operators
    errors = np.abs(logits_in_steps("packed") - logits_in_steps("apart")).max(axis=2)
    assert np.median(errors) < 1e-4  # now and then an input is rounded the other way


@pytest.mark.parametrize("name", ["mixtral", "qwen3-moe"])
def test_experts_may_be_stacked(saved, name):
    model_of(name).save_pretrained("checkpoint", save_original_format=False)
    assert any(key.endswith("experts.gate_up_proj") for key in load_file("checkpoint/model.safetensors"))
    onnxsmith.import_checkpoint("checkpoint", "out", precision="fp32", verify=False)
    np.testing.assert_allclose(logits_in_steps("out"), np.load(saved / "5" / name / "logits.npy"), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["gemma3", "ernie"])
def test_a_model_saved_without_its_head_uses_the_tied_table(saved, name):
    model_of(name).model.save_pretrained("checkpoint")
    assert "embed_tokens.weight" in load_file("checkpoint/model.safetensors")
    onnxsmith.import_checkpoint("checkpoint", "out", precision="fp32", verify=False)
    np.testing.assert_allclose(logits_in_steps("out"), np.load(saved / "5" / name / "logits.npy"), atol=1e-4, rtol=0)


@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize("trained", [["embed_tokens", "lm_head"], ["lm_head"], ["embed_tokens"]])
def test_an_adapter_may_add_tokens(trained, is_tied):
    base = decoder("Llama", tie_word_embeddings=is_tied, vocab_size=VOCABULARY - 20)
    base.save_pretrained("checkpoint")
    base.resize_token_embeddings(VOCABULARY, mean_resizing=False)
    adapted = peft.get_peft_model(base, peft.LoraConfig(r=4, target_modules=["v_proj"], modules_to_save=trained)).eval()
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            parameter.normal_(0, 0.1)
    adapted.save_pretrained("adapter", save_embedding_layers=True)
    assert any("original_module" in key for key in load_file("adapter/adapter_model.safetensors"))
    onnxsmith.import_checkpoint("checkpoint", "out", precision="fp32", lora="adapter", verify=False)
    assert_follows(adapted, "out", 40)


@pytest.mark.parametrize("is_pruned", [False, True])
@pytest.mark.parametrize("name", ["mistral", "ernie-heads-of-8", "ernie-heads-of-12", "ministral3", "gpt-oss"])
def test_a_batch_gives_what_its_prompts_do_alone_wherever_the_padding_is(saved, name, is_pruned):
    onnxsmith.import_checkpoint(saved / "5" / name, "out", precision="fp32", prune_lm_head=is_pruned, verify=False)
    session = onnxruntime.InferenceSession("out/model.onnx")
    prompts = np.array([[5, 6, 7, 8, 4], [9, 10, 11, 0, 0], [0, 0, 0, 12, 13], [0, 14, 0, 15, 0]])
    ids = np.hstack([prompts, IDS[0, :24].reshape(4, 6)])
    caches = session.get_inputs()[2:]
    cache = [np.zeros((4, each.shape[1], 0, each.shape[3]), np.float32) for each in caches]
    reference = model_of(name)
    for first, end in itertools.pairwise([0, *range(5, 12)]):
        feeds = {"input_ids": ids[:, first:end], "attention_mask": (ids[:, :end] != 0).astype(np.int64)}
        logits, *cache = session.run(None, feeds | {each.name: past for each, past in zip(caches, cache, strict=True)})
        for row, tokens in enumerate(ids[:, :end]):
            got = logits[row] if is_pruned else logits[row, tokens[first:] != 0]
            wanted = reference(torch.tensor(tokens[tokens != 0])[None]).logits[0, -len(got) :]
            np.testing.assert_allclose(got, wanted, atol=1e-4, rtol=0)


@pytest.mark.parametrize("start_token", [0, 1])
def test_genai_cannot_mask_padding_on_the_left_so_such_a_batch_fails(start_token):
    decoder("Llama", bos_token_id=start_token).save_pretrained("checkpoint")
    onnxsmith.import_checkpoint("checkpoint", "out", precision="fp32", verify=False)
    model = genai.Model("out")
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(batch_size=2)
    for harmless in ([[0, 5, 6], [0, 7, 0]], [[5, 0, 6], [7, 0, 0]]):
        genai.Generator(model, parameters).append_tokens(np.array(harmless))
    for padded in ([[5, 6, 7], [0, 8, 9]], [[start_token, 6, 7], [0, start_token, 9]]):
        with pytest.raises(RuntimeError, match="pad on the right"):
            genai.Generator(model, parameters).append_tokens(np.array(padded))


def test_an_adapter_on_a_model_that_also_sees_keeps_its_patterns(saved):
    alphas = {"model.language_model.layers.0.self_attn.v_proj": 64}
    settings = peft.LoraConfig(r=2, target_modules=["v_proj"], alpha_pattern=alphas, init_lora_weights=False)
    adapted = peft.get_peft_model(model_of("gemma3-with-vision"), settings).eval()
    adapted.save_pretrained("adapter")
    onnxsmith.import_checkpoint(saved / "5/gemma3-with-vision", "out", precision="fp32", lora="adapter", verify=False)
    np.testing.assert_allclose(logits_in_steps("out"), adapted(input_ids=torch.tensor(IDS)).logits, atol=1e-4, rtol=0)


def test_added_tokens_get_their_biases_too():
    base = decoder("Phi", vocab_size=VOCABULARY - 20)
    base.save_pretrained("checkpoint")
    base.resize_token_embeddings(VOCABULARY, mean_resizing=False)
    settings = peft.LoraConfig(r=2, target_modules=["v_proj"], modules_to_save=["embed_tokens", "lm_head"])
    adapted = peft.get_peft_model(base, settings).eval()
    adapted.save_pretrained("adapter")
    onnxsmith.import_checkpoint("checkpoint", "out", precision="fp32", lora="adapter", verify=False)
    assert_follows(adapted, "out", 40)


def test_an_adapter_on_stacked_experts_is_refused_with_a_remedy(saved):
    peft.get_peft_model(model_of("mixtral"), peft.LoraConfig(r=2, target_modules="all-linear")).save_pretrained("lora")
    with pytest.raises(onnxsmith.InputError, match="merge_and_unload"):
        onnxsmith.import_checkpoint(saved / "5/mixtral", "out", lora="lora")


def test_gpt_oss_keeps_its_biases_exact_and_its_experts_packed_in_bf16(saved):
    options = {"target": "cuda", "precision": "bf16", "weights": "int8", "embeddings": True}
    assert onnxsmith.import_checkpoint(saved / "5/gpt-oss-many", "out", **options).verified
    operators = onnxsmith.inspect("out/model.onnx").operators
    assert (operators["com.microsoft::QMoE"], operators["com.microsoft::GatherBlockQuantized"]) == (2, 1)


def test_directml_captures_no_graph_of_a_cache_that_grows(saved):
    onnxsmith.import_checkpoint(saved / "5/gemma2", "out", target="dml", verify=False)
    session = json.loads(Path("out/genai_config.json").read_text())["model"]["decoder"]["session_options"]
    assert session["provider_options"] == [{"dml": {"enable_graph_capture": "0"}}]
    with pytest.raises(onnxsmith.InputError, match="cannot be captured"):
        onnxsmith.import_checkpoint(saved / "5/gemma2", "b", target="dml", extra_options={"enable_dml_graph": "true"})
