"""A checkpoint means to `import` what it means to transformers. tests/clients/genai compares with the real one."""

import json
import math
from pathlib import Path

import numpy as np
import onnxsmith
import pytest
from conftest import run
from test_import import LONG_ROPE, QUERY, checkpoint, llama_logits, llama_weights, prefill, save_tensors

IDS = [3, 1, 4, 1, 5, 9]
LINEAR = {"rope_type": "linear", "factor": 4}


def logits(folder):
    onnxsmith.import_checkpoint(folder, f"{folder}-out", weights="float")
    return prefill(f"{folder}-out/model.onnx", IDS)


def with_files(folder, files):
    for name, content in files.items():
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def configured(folder):
    run("import", folder, "-o", "out", "--config-only")
    return json.loads(Path("out/genai_config.json").read_text())


def refusal(folder, *flags):
    message = run("import", folder, "-o", "out", *flags, status=2).stderr
    assert not Path("out").exists()
    return message


def with_adapter(folder):
    """Returns the weights of both together."""
    down, up = (np.random.default_rng(1).standard_normal(shape, np.float32) / 9 for shape in ((3, 64), (64, 3)))
    with_files(folder, {"adapter_config.json": {"peft_type": "LORA", "r": 3, "lora_alpha": 3}})
    module = f"base_model.model.{QUERY.removesuffix('.weight')}"
    save_tensors(
        {f"{module}.lora_A.weight": down, f"{module}.lora_B.weight": up}, f"{folder}/adapter_model.safetensors"
    )
    return llama_weights() | {QUERY: llama_weights()[QUERY] + up @ down}


def test_model_type_chooses_the_family():
    mistral = {"architectures": ["MistralForCausalLM"], "sliding_window": 2}
    windowed = logits(checkpoint(folder="by-class", **mistral))
    whole = llama_logits(llama_weights(), IDS)
    assert np.abs(windowed - whole).max() > 0.1
    np.testing.assert_allclose(logits(checkpoint(folder="llama", model_type="llama", **mistral)), whole, atol=1e-5)
    np.testing.assert_array_equal(logits(checkpoint(model_type="mistral", sliding_window=2)), windowed)


def test_an_adapter_beside_the_weights_is_merged_once():
    wanted = llama_logits(with_adapter(checkpoint()), IDS)
    np.testing.assert_allclose(logits("checkpoint"), wanted, atol=1e-5)
    onnxsmith.import_checkpoint("checkpoint", "named", lora="checkpoint", weights="float")
    np.testing.assert_allclose(prefill("named/model.onnx", IDS), wanted, atol=1e-5)
    with_adapter("other")
    assert "an adapter of its own" in refusal("checkpoint", "--lora", "other")


@pytest.mark.parametrize("lost", ["adapter_config.json", "adapter_model.safetensors"])
def test_half_an_adapter_is_refused(lost):
    with_adapter(checkpoint())
    Path("checkpoint", lost).unlink()
    assert lost in refusal("checkpoint")


@pytest.mark.parametrize("empty", [{}, None])
def test_an_empty_rope_scaling_hides_nothing(empty):
    wanted = logits(checkpoint(folder="old", rope_theta=50, rope_scaling=LINEAR))
    assert np.abs(wanted - llama_logits(llama_weights(), IDS)).max() > 0.01
    folder = checkpoint(rope_scaling=empty, rope_parameters={"rope_theta": 50, **LINEAR})
    np.testing.assert_array_equal(logits(folder), wanted)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "falcon"}, "'model_type' is \"falcon\""),
        ({"model_type": "llama", "architectures": ["LlamaForSequenceClassification"]}, "the architecture"),
        ({"model_type": "llama", "architectures": ["OwnForCausalLM"], "auto_map": {"a": "b"}}, "the architecture"),
        ({"architectures": None}, "'model_type' is missing"),
        ({"rope_scaling": LINEAR, "rope_parameters": {"rope_theta": 50}}, "rope_scaling hides it"),
        ({"gain": 2, "auto_map": {"a": "b"}}, "'gain' is 2"),
        ({"gain": 2, "transformers_version": "9.0.0.dev0"}, "'gain' is 2"),
        ({"rope_theta": math.inf}, "'rope_theta' is inf"),
        ({"rms_norm_eps": math.nan}, "'rms_norm_eps' is nan"),
        ({"num_key_value_heads": -math.inf}, "'num_key_value_heads' is -inf"),
        ({"tie_word_embeddings": math.nan}, "'tie_word_embeddings' is nan"),
        ({"final_logit_softcapping": math.nan}, "'final_logit_softcapping' is nan"),
        ({"rope_parameters": {**LONG_ROPE, "attention_factor": math.nan}}, "attention_factor' is nan"),
        ({"rope_scaling": {**LONG_ROPE, "long_factor": [math.inf] * 8}}, "'rope_scaling.long_factor'"),
    ],
)
def test_no_setting_falls_back_to_a_default(config, message):
    assert message in refusal(checkpoint(**config))


@pytest.mark.parametrize(
    ("file", "key"), [("generation_config.json", "temperature"), ("adapter_config.json", "lora_alpha")]
)
def test_other_files_hold_no_infinity_either(file, key):
    with_adapter(checkpoint())
    assert f"'{key}' is inf" in refusal(with_files("checkpoint", {file: {key: math.inf}}))


def test_a_key_that_transformers_ignores_is_named():
    done = onnxsmith.import_checkpoint(checkpoint(gain=2, transformers_version="4.40.0"), "out", config_only=True)
    assert any(warning.endswith("config.json: gain") for warning in done.warnings)


def test_a_text_stays_within_the_short_angles_unless_the_client_asks():
    config = configured(checkpoint(rope_scaling=LONG_ROPE))
    assert (config["search"]["max_length"], config["model"]["context_length"]) == (8, 64)


def named(**templates):
    return {"chat_template": [{"name": name, "template": body} for name, body in templates.items()]}


@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer_config.json": named(rag="R", default="D")},
        {"tokenizer_config.json": {"chat_template": {"rag": "R", "default": "D"}}},
        {
            "tokenizer_config.json": named(default="old"),
            "chat_template.jinja": "D",
            "additional_chat_templates/rag.jinja": "R",
        },
    ],
)
def test_named_chat_templates_become_one(files):
    assert "left out: rag" in run("import", with_files(checkpoint(), files), "-o", "out", "--config-only").stderr
    assert Path("out/chat_template.jinja").read_text() == "D"
    assert "chat_template" not in json.loads(Path("out/tokenizer_config.json").read_text())


@pytest.mark.parametrize(
    ("settings", "message"), [(named(a="A", b="B"), "named default: a, b"), ({"chat_template": [3]}, "must be a")]
)
def test_chat_templates_that_transformers_cannot_use_are_refused(settings, message):
    assert message in refusal(with_files(checkpoint(), {"tokenizer_config.json": settings}))


def test_a_chat_template_is_not_read_through_a_link_that_leads_out():
    with_files(checkpoint(), {"chat_template.jinja": "D", "additional_chat_templates/rag.jinja": "R"})
    Path("private").write_text("of the user")
    Path("checkpoint/additional_chat_templates/tool_use.jinja").symlink_to(Path("private").absolute())
    assert "outside the model's files" in refusal("checkpoint")


@pytest.mark.parametrize(("model_type", "ends"), [("phi3", [2, 7]), ("llama", 2)])
def test_a_familys_end_of_turn_ends_the_text(model_type, ends):
    weights = llama_weights()
    packed = {}
    for whole, parts in {"self_attn.qkv": "qkv", "mlp.gate_up": ["gate", "up"]}.items():
        for layer in ("model.layers.0", "model.layers.1"):
            names = [f"{layer}.{whole.partition('.')[0]}.{part}_proj.weight" for part in parts]
            packed |= dict.fromkeys(names) | {f"{layer}.{whole}_proj.weight": np.vstack([weights[n] for n in names])}
    files = {
        "generation_config.json": {"eos_token_id": 2},
        "tokenizer.json": {"added_tokens": [{"id": 7, "content": "<|end|>"}]},
    }
    folder = with_files(checkpoint(packed if model_type == "phi3" else {}, model_type=model_type), files)
    assert configured(folder)["model"]["eos_token_id"] == ends


@pytest.mark.parametrize(
    ("flags", "is_quantized", "float_type"),
    [
        ("", True, "float"),
        ("-p fp32", False, "float"),
        ("-p fp16 -e cuda", False, "float16"),
        ("-p int4 -e cuda", True, "float16"),
        ("-p int8", True, "float"),
        ("-p fp32 -e cuda --weights int4", True, "float"),
    ],
)
def test_precision_is_that_of_the_builder(flags, is_quantized, float_type):
    run("import", checkpoint(), "-o", "out", *flags.split())
    model = onnxsmith.inspect("out/model.onnx")
    assert ("com.microsoft::MatMulNBits" in model.operators) == is_quantized
    assert model.outputs[-1].type == float_type


def test_a_recipes_precision_names_only_the_float_type():
    checkpoint()
    Path("recipe.toml").write_text('version = 1\n[components.chat]\nimport = "checkpoint"\nprecision = "fp16"')
    onnxsmith.build("recipe.toml", "out")
    assert "com.microsoft::MatMulNBits" in onnxsmith.inspect("out/model.onnx").operators


def test_judging_by_parts_is_taken_and_needs_the_check():
    assert onnxsmith.import_checkpoint(checkpoint(), "judged", judge_by_parts=True).verified
    assert "exclude each other" in refusal("checkpoint", "--judge-by-parts", "--no-verify")


@pytest.mark.parametrize(("template", "ends"), [("<|end|>", [2, 7]), ("<|end|><|return|><|call|>", [2, 9, 8])])
def test_a_token_that_ends_only_one_message_of_an_answer_does_not_end_the_text(template, ends):
    tokens = [{"id": 7 + i, "content": f"<|{name}|>"} for i, name in enumerate(["end", "return", "call"])]
    folder = with_files(checkpoint(), {"chat_template.jinja": template, "tokenizer.json": {"added_tokens": tokens}})
    assert configured(folder)["model"]["eos_token_id"] == ends
