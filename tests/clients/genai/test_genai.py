"""Imported checkpoints in onnxruntime-genai, against PyTorch."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import onnxruntime_genai as genai
import onnxsmith
import peft
import pytest
import torch
import transformers
from PIL import Image
from small_checkpoints import VOCABULARY, Phi3Vision, decoder, long_rope, save_tokenizer

LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}
YARN = {"factor": 4.0, "original_max_position_embeddings": 32}
PHI = {"original_max_position_embeddings": 24, "rope_parameters": long_rope(8)}
DECODERS = {
    "llama": ("Llama", {}),
    "llama3-tied": ("Llama", {"tie_word_embeddings": True, "rope_parameters": {"rope_type": "llama3", **LLAMA3}}),
    "llama-biases": ("Llama", {"attention_bias": True, "mlp_bias": True, "hidden_act": "gelu"}),
    "llama-linear": ("Llama", {"rope_parameters": {"rope_type": "linear", "factor": 2.0}}),
    "llama-heads-of-8": ("Llama", {"head_dim": 8}),
    "llama-heads-of-12": ("Llama", {"head_dim": 12}),
    "mistral": ("Mistral", {"sliding_window": 6}),
    "mistral-heads-of-12": ("Mistral", {"sliding_window": 6, "head_dim": 12}),
    "qwen2": ("Qwen2", {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1}),
    "qwen2-yarn": ("Qwen2", {"rope_parameters": {"rope_type": "yarn", **YARN}}),
    "qwen3": ("Qwen3", {"head_dim": 32, "tie_word_embeddings": True}),
    "phi3": ("Phi3", {"sliding_window": 7}),
    "phi3.5": ("Phi3", PHI),
    "phi3.5-partial": ("Phi3", {**PHI, "rope_parameters": long_rope(6), "partial_rotary_factor": 0.75}),
}


@pytest.fixture(autouse=True)
def without_gradients(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with torch.no_grad():
        yield


def start(model, length):
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(max_length=length, do_sample=False)
    return genai.Generator(model, parameters)


def assert_follows(reference, folder, prompt, tolerance=1e-4):
    """All logits of a prompt, and those of 8 steps with the cache."""
    ids = torch.randint(3, VOCABULARY, (1, prompt + 8), generator=torch.Generator().manual_seed(prompt))
    generator = start(genai.Model(folder), prompt + 16)
    generator.append_tokens(ids[0, :prompt].numpy())
    np.testing.assert_allclose(
        generator.get_output("logits"), reference(ids[:, :prompt]).logits, atol=tolerance, rtol=0
    )
    for end in range(prompt + 1, prompt + 9):
        generator.append_tokens(ids[0, end - 1 : end].numpy())
        np.testing.assert_allclose(
            generator.get_logits()[0, -1], reference(ids[:, :end]).logits[0, -1], atol=tolerance, rtol=0
        )


@pytest.mark.parametrize("name", DECODERS)
def test_logits_match_pytorch(name):
    family, settings = DECODERS[name]
    reference = decoder(family, **settings)
    reference.save_pretrained("checkpoint", max_shard_size="100KB")
    assert onnxsmith.import_checkpoint("checkpoint", "out", weights="float").verified
    for prompt in (5, 16, 25):  # LongRoPE switches after 24
        assert_follows(reference, "out", prompt)


@pytest.mark.parametrize("is_pruned", [False, True])
@pytest.mark.parametrize("name", ["llama", "llama-heads-of-8", "llama-heads-of-12"])
def test_a_padded_batch_generates_what_its_prompts_do_alone(name, is_pruned):
    reference = decoder(DECODERS[name][0], **DECODERS[name][1])
    reference.save_pretrained("checkpoint")
    onnxsmith.import_checkpoint("checkpoint", "out", weights="float", prune_lm_head=is_pruned)
    model = genai.Model("out")
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(max_length=12, batch_size=2)
    generator = genai.Generator(model, parameters)
    generator.append_tokens(np.array([[5, 6, 7, 8], [9, 10, 0, 0]]))
    for _ in range(5):
        generator.generate_next_token()
    alone = reference.generate(torch.tensor([[9, 10]]), max_new_tokens=5, do_sample=False)
    assert generator.get_sequence(1)[4:].tolist() == alone[0, 2:].tolist()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_checkpoints_and_fp16_models(dtype):
    reference = decoder("Qwen2").to(dtype)
    reference.save_pretrained("checkpoint")
    reference = transformers.AutoModelForCausalLM.from_pretrained("checkpoint", dtype=torch.float32)
    onnxsmith.import_checkpoint("checkpoint", "single", weights="float")
    assert_follows(reference, "single", 6)
    onnxsmith.import_checkpoint("checkpoint", "half", weights="float", precision="fp16")
    assert_follows(reference, "half", 6, tolerance=0.03)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("llama", {"target_modules": "all-linear", "rank_pattern": {"v_proj": 2}, "alpha_pattern": {"up_proj": 3}}),
        ("phi3", {"target_modules": ["qkv_proj", "gate_up_proj"], "use_rslora": True, "modules_to_save": ["lm_head"]}),
        ("qwen2", {"target_modules": ["q_proj"], "bias": "all"}),
        ("llama3-tied", {"target_modules": ["embed_tokens", "o_proj"]}),
    ],
)
def test_a_lora_is_merged(name, settings):
    base = decoder(DECODERS[name][0], **DECODERS[name][1])
    base.save_pretrained("checkpoint")
    adapted = peft.get_peft_model(base, peft.LoraConfig(r=4, lora_alpha=6, **settings)).eval()
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            parameter.normal_(0, 0.1)
    adapted.save_pretrained("adapter")
    assert onnxsmith.import_checkpoint("checkpoint", "out", weights="float", lora="adapter").verified
    assert_follows(adapted, "out", 6)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("mistral", {"architectures": ["LlamaForCausalLM"]}),
        ("llama-linear", {"rope_scaling": {}}),
        ("llama-linear", {"rope_scaling": {"rope_type": "linear", "factor": 5.0}}),
        ("llama", {"rope_theta": 50.0}),
        ("qwen2-yarn", {"original_max_position_embeddings": 8}),
        ("phi3.5", {"original_max_position_embeddings": None, "max_position_embeddings": 8192}),
    ],
)
def test_settings_that_disagree_are_read_as_transformers_reads_them(name, changes):
    decoder(DECODERS[name][0], **DECODERS[name][1]).save_pretrained("checkpoint")
    file = Path("checkpoint/config.json")
    config = json.loads(file.read_text()) | changes
    file.write_text(json.dumps({key: value for key, value in config.items() if value is not None}))
    onnxsmith.import_checkpoint("checkpoint", "out", precision="fp32")
    assert_follows(transformers.AutoModelForCausalLM.from_pretrained("checkpoint"), "out", 25)


def test_an_adapter_beside_the_weights_counts_as_in_transformers():
    base = decoder("Llama")
    base.save_pretrained("checkpoint")
    adapted = peft.get_peft_model(base, peft.LoraConfig(r=4, target_modules=["v_proj"], init_lora_weights=False))
    adapted.save_pretrained("checkpoint")
    onnxsmith.import_checkpoint("checkpoint", "out", precision="fp32")
    assert_follows(transformers.AutoModelForCausalLM.from_pretrained("checkpoint"), "out", 6)


@pytest.mark.parametrize("in_files", [False, True])
def test_named_chat_templates_give_the_prompts_of_transformers(in_files):
    decoder("Llama").save_pretrained("checkpoint")
    save_tokenizer("checkpoint")
    turns = "{% for message in messages %}<|user|>{{ message['content'] }}<|end|>\n{% endfor %}"
    templates = {
        "rag": "never",
        "default": f"\n  {turns}\n<|assistant|>\n\n",
        "tool_use": "{{ tools | length }} tools" + turns + "<|assistant|> ",
    }
    if in_files:
        Path("checkpoint/additional_chat_templates").mkdir()
        for name, body in templates.items():
            file = "chat_template" if name == "default" else f"additional_chat_templates/{name}"
            Path(f"checkpoint/{file}.jinja").write_text(body)
    else:
        file = Path("checkpoint/tokenizer_config.json")
        listed = [{"name": name, "template": body} for name, body in templates.items()]
        file.write_text(json.dumps(json.loads(file.read_text()) | {"chat_template": listed}))
    onnxsmith.import_checkpoint("checkpoint", "out", precision="fp32")
    reference, tokenizer = transformers.AutoTokenizer.from_pretrained("checkpoint"), genai.Tokenizer(genai.Model("out"))
    chat = [{"role": "user", "content": "the time?"}]
    parameters = {"type": "object", "properties": {}}
    tools = [{"type": "function", "function": {"name": "clock", "description": "Now", "parameters": parameters}}]
    assert tokenizer.apply_chat_template(json.dumps(chat)) == reference.apply_chat_template(chat, tokenize=False)
    assert tokenizer.apply_chat_template(json.dumps(chat), tools=json.dumps(tools)) == reference.apply_chat_template(
        chat, tools, tokenize=False
    )


@pytest.mark.parametrize(
    "template",
    [
        "{% for m in messages %}\n  {% if m %}\n{{ m['content'] }}\n\t{% endif %}\n\n{% endfor %}\nA\n",
        "  {# it's {{ not #}\r\na\r\n  {{ 'b' }}\n {% if true %} c {% endif %} \n{% if true %}\n\n{% endif %}\n\n",
        "{% set x = 'a\\'\n  {% b %}\n' %}\n  {{- x }}\n  {%- if true -%}\n  c\n{% endif %}\n  d",
    ],
)
def test_a_chat_template_has_the_white_space_of_transformers(template):
    decoder("Llama").save_pretrained("checkpoint")
    save_tokenizer("checkpoint")
    Path("checkpoint/chat_template.jinja").write_text(template)
    onnxsmith.import_checkpoint("checkpoint", "out", verify=False)
    chat = [{"role": "user", "content": "the time?"}]
    wanted, again = (
        transformers.AutoTokenizer.from_pretrained(folder).apply_chat_template(chat, tokenize=False)
        for folder in ("checkpoint", "out")
    )
    assert genai.Tokenizer(genai.Model("out")).apply_chat_template(json.dumps(chat)) == wanted == again


def test_a_chat_model_says_what_pytorch_says():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    question = [{"role": "user", "content": "What is the capital of France?"}]
    prompt = tokenizer.apply_chat_template(question, tokenize=False, add_generation_prompt=True)
    ids = tokenizer(prompt, return_tensors="pt").input_ids
    reference = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    wanted = tokenizer.decode(reference.generate(ids, max_new_tokens=48, do_sample=False)[0], skip_special_tokens=True)
    answers = {}
    for weights in ("float", "int4"):
        assert onnxsmith.import_checkpoint(f"hf://{name}", weights, weights=weights).verified
        model = genai.Model(weights)
        generator = start(model, ids.shape[1] + 48)
        generator.append_tokens(genai.Tokenizer(model).encode(prompt))
        while not generator.is_done():
            generator.generate_next_token()
        answers[weights] = tokenizer.decode(generator.get_sequence(0), skip_special_tokens=True)
    assert answers["float"] == wanted
    assert "Paris" in answers["int4"]


@pytest.fixture(scope="module")
def vision(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vision")
    reference = Phi3Vision()
    reference.save(folder / "checkpoint")
    assert onnxsmith.import_checkpoint(folder / "checkpoint", folder / "out", weights="float").verified
    return reference, folder


@pytest.mark.parametrize("grids", [[(2, 2)], [(1, 1), (1, 3), (2, 2), (4, 1)], []])
def test_the_three_vision_models_match_pytorch(vision, grids):
    reference, folder = vision

    def run(part, **feeds):
        session = onnxruntime.InferenceSession(folder / f"out/phi-3.5-v-instruct-{part}.onnx")
        return session.run(None, {name: np.asarray(value) for name, value in feeds.items()})[0]

    ids = [1, 7]
    wanted = features = torch.zeros(0, 64)
    if grids:
        pixels, sizes = torch.randn(len(grids), 5, 3, 336, 336), torch.tensor(grids) * 336
        wanted, features = (
            reference.image_features(pixels, sizes),
            run("vision", pixel_values=pixels, image_sizes=sizes),
        )
        np.testing.assert_allclose(features, wanted, atol=1e-4, rtol=0)
    for number, (rows, columns) in enumerate(grids):
        ids += [-number - 1] * ((rows * columns + 1) * 144 + 1 + (rows + 1) * 12) + [9]
    ids = torch.tensor([ids])
    embedded = run("embedding", input_ids=ids, image_features=features)
    empty = np.zeros((1, 2, 0, 16), np.float32)
    cache = {f"past_key_values.{layer}.{kind}": empty for layer in range(2) for kind in ("key", "value")}
    logits = run("text", inputs_embeds=embedded, attention_mask=torch.ones_like(ids), **cache)
    np.testing.assert_allclose(
        logits, reference.text(inputs_embeds=reference.embed(ids, wanted)).logits, atol=1e-4, rtol=0
    )


def test_the_vision_models_answers_end_with_their_turn(vision):
    shutil.copytree(vision[1] / "checkpoint", "checkpoint")
    Path("checkpoint/generation_config.json").write_text('{"eos_token_id": 2}')
    onnxsmith.import_checkpoint("checkpoint", "out", config_only=True)
    end = transformers.PreTrainedTokenizerFast(tokenizer_file="out/tokenizer.json").convert_tokens_to_ids("<|end|>")
    assert json.loads(Path("out/genai_config.json").read_text())["model"]["eos_token_id"] == [2, end]


@pytest.mark.parametrize("flags", [{"weights": "float"}, {}, {"precision": "fp16"}])
def test_genai_generates_from_a_png_and_a_prompt(vision, flags):
    reference, folder = vision
    assert onnxsmith.import_checkpoint(folder / "checkpoint", "out", **flags).verified
    assert json.loads(Path("out/genai_config.json").read_text())["model"]["type"] == "phi3v"
    # As with this model's own builder, -p names only the float type.
    operators = onnxsmith.inspect("out/phi-3.5-v-instruct-text.onnx").operators
    assert ("com.microsoft::MatMulNBits" in operators) == ("weights" not in flags)
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8)).save("picture.png")
    model = genai.Model("out")
    inputs = model.create_multimodal_processor()(
        "<|user|><|image_1|>the<|end|>", images=genai.Images.open("picture.png")
    )
    ids, pixels, sizes = (
        torch.tensor(inputs[name].as_numpy()) for name in ("input_ids", "pixel_values", "image_sizes")
    )
    generator = start(model, ids.shape[1] + 6)
    generator.set_inputs(inputs)
    while not generator.is_done():
        generator.generate_next_token()
    generated = generator.get_sequence(0)[ids.shape[1] :].tolist()
    assert len(generated) == 6
    if flags.get("weights") == "float":
        embedded = reference.embed(ids.long(), reference.image_features(pixels, sizes))
        assert (
            generated == reference.text.generate(inputs_embeds=embedded, max_new_tokens=6, do_sample=False)[0].tolist()
        )
