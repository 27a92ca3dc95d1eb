"""Small models of text with a tokenizer beside them, and what they are fed."""

import json
from pathlib import Path

import numpy as np
import onnx
import tokenizers
from conftest import parse, run, save, with_weights

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *",;.?:", "the", "a", "cat", "dog", "bird", "sleeps", "barks", "sings"]
WORDS += ["café", "user", "assistant", "is", "why", "how"]
WORDS += [f"w{number}" for number in range(200)]
CHAT_TEMPLATE = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }} {% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
ECHO = """(int64[B,S] input_ids, int64[B,S] attention_mask, int64[B,S] token_type_ids) => (int64[B,S] y)
    { t = Mul(input_ids, attention_mask)  y = Add(t, token_type_ids) }"""


def save_tokenizer(folder, **settings):
    engine = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)}, "[UNK]"))
    engine.normalizer = tokenizers.normalizers.Lowercase()
    engine.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    engine.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    engine.add_special_tokens(WORDS[:4])
    Path(folder).mkdir(parents=True, exist_ok=True)
    engine.save(f"{folder}/tokenizer.json")
    usual = {"pad_token": "[PAD]", "eos_token": "[SEP]", "chat_template": CHAT_TEMPLATE}
    Path(folder, "tokenizer_config.json").write_text(json.dumps(usual | settings))
    return engine


def fed(model, data, *flags):
    """The arrays by input name, for each set."""
    run("run", model, "--data", data, "-o", "fed", "--overwrite", *flags)
    sets = sorted(Path("fed").iterdir(), key=lambda folder: int(folder.name.rpartition("_")[2]))
    tensors = [[onnx.load_tensor(file) for file in folder.glob("input_*.pb")] for folder in sets]
    return [{each.name: onnx.numpy_helper.to_array(each) for each in own} for own in tensors]


def echo_model(graph=ECHO, **settings):
    save_tokenizer("m", **settings)
    return save(parse(graph), "m/model.onnx")


def spelled(sets):
    """Each row without its padding."""
    return [" ".join(WORDS[i] for i in row if i) for each in sets for row in each["input_ids"]]


def random_texts(count, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS[9:], random.integers(3, 12))) for _ in range(count)]


def text_model(head, width=None, name="y", size=128):
    """`head` is "states", a vector for each token; "pooled", their sum through a layer; or "tokens", each so."""
    random = np.random.default_rng(1)
    last = {
        "states": f"{name} = Mul(h, wide)",
        "tokens": f"z = Mul(h, wide)  {name} = MatMul(z, head)",
        "pooled": f"z = Mul(h, wide)  s = ReduceSum<keepdims = 0>(z, one)  {name} = MatMul(s, head)",
    }[head]
    shape = {"states": f"B,S,{size}", "tokens": f"B,S,{width}", "pooled": f"B,{width}"}[head]
    model = with_weights(
        f"""(int64[B,S] input_ids, int64[B,S] attention_mask) => (float[{shape}] {name}) {{
            e = Gather(table, input_ids)  p = MatMul(e, w)  h = Tanh(p)
            m = Cast<to = 1>(attention_mask)  wide = Unsqueeze(m, two)  {last} }}""",
        table=random.standard_normal((len(WORDS), size)),
        w=random.standard_normal((size, size)) / 10,
        head=random.standard_normal((size, width or 1)) / 10,
        one=[1],
        two=[2],
    )
    save_tokenizer("m")
    return save(model, "m/model.onnx")


def encoded(texts):
    engine = tokenizers.Tokenizer.from_file("m/tokenizer.json")
    engine.enable_padding()
    rows = engine.encode_batch(texts)
    return {"input_ids": np.array([e.ids for e in rows]), "attention_mask": np.array([e.attention_mask for e in rows])}
