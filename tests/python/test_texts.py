"""Texts as --data: the files that people save, and the tensors that they become."""

import json
from pathlib import Path

import numpy as np
import onnxsmith
import pytest
from conftest import parse, report, run, save, with_weights
from text_models import WORDS, echo_model, fed, random_texts, save_tokenizer, spelled, text_model

TWO = ["[CLS] the cat sleeps , a dog barks . [SEP]", "[CLS] the café is a bird [SEP]"]
FIRST, SECOND = "The cat sleeps, a dog barks.", "the café is a bird"
PAIR = "[CLS] why is a cat ? [SEP] the dog barks [SEP]"
CHAT = "user : why ? [SEP] assistant : a cat [SEP]"
MESSAGES = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "A cat"}]


def read(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return spelled(fed(echo_model(), name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"{FIRST}\n{SECOND}"),
        ("A.TXT", f"\ufeff{FIRST}\r\n\r\n  \r\n{SECOND}  \r\n"),
        ("a.txt", f"{FIRST}\r{SECOND}\r"),
        ("a.csv", f'text\n"{FIRST}"\n{SECOND}\n'),
        ("a.csv", f"Text\n{FIRST}\n{SECOND}\n"),
        ("a.csv", f"{FIRST}\n{SECOND}\n"),
        ("a.csv", f"\ufeffid;Text;label\r\n1;{FIRST};pos\r\n;;\r\n2;{SECOND};neg\r\n"),
        ("a.csv", f"sep=;\nNr;Beschreibung\n1;{FIRST}\n2;{SECOND}\n"),
        ("a.csv", f',sentence,label\n0,"The cat sleeps,\na dog barks.",1\n1,{SECOND},0\n'),
        ("a.csv", f'1,"{FIRST}",0.5\n2, "{SECOND}",1.5\n'),
        ("a.csv", f"Reviews of May\nmade by;the shop\n\nid;text\n1;{FIRST}\n2;{SECOND}\n"),
        ("a.jsonl", json.dumps([{"text": FIRST}, {"text": None}, {"text": SECOND}])),
        ("a.txt", f"1\t{FIRST}\n0\t{SECOND}"),
        ("a.txt", f'{{"text": "{FIRST}"}}\n{{"text": "{SECOND}"}}'),
        ("a.csv", f'Review Text,Star Rating\n"{FIRST}",5\n{SECOND},1'),
        ("a.json", json.dumps({"version": "made in the spring", "data": [{"text": FIRST}, {"text": SECOND}]})),
        ("a.jsonl", json.dumps({"texts": [FIRST, SECOND]})),
        ("a.tsv", f"label\ttext\npos\t{FIRST}\nneg\t{SECOND}\n"),
        ("a.jsonl", f'\ufeff{{"id": 1, "text": "{FIRST}"}}\r\n\r\n"{SECOND}"\r\n'),
        ("a.jsonl", f'{{"Inhalt": "{FIRST}", "id": "a1"}}\n{{\n  "content": "{SECOND}"\n}}'),
        ("a.json", json.dumps([FIRST, {"text": SECOND}], indent=2)),
    ],
)
def test_files_as_people_save_them_give_the_same_tokens(name, content):
    assert read(name, content) == TWO


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Why is a cat?\tThe dog barks"),
        ("a.csv", "passage;query\nThe dog barks;Why is a cat?"),
        ("a.csv", "Why is a cat?,The dog barks,0.3"),
        ("a.csv", "query,text\nWhy is a cat?,The dog barks"),
        ("a.jsonl", '{"query": "Why is a cat?", "texts": ["The dog barks"]}'),
        ("a.jsonl", '{"query": "Why is a cat?", "pos": ["The dog barks"], "neg": []}'),
        ("a.jsonl", '["Why is a cat?", "The dog barks"]'),
        ("a.jsonl", '{"query": "Why is a cat?", "documents": ["The dog barks"]}'),
    ],
)
def test_pairs_become_one_row_of_two_segments(name, content):
    assert read(name, content) == [PAIR]
    assert fed("m/model.onnx", name)[0]["token_type_ids"].tolist() == [[0] * 7 + [1] * 4]


@pytest.mark.parametrize(
    "record",
    [
        MESSAGES,
        {"messages": MESSAGES, "id": 3},
        {"conversations": [{"from": "human", "value": "Why?"}, {"from": "gpt", "value": "A cat"}]},
        {"prompt": "Why?", "completion": "A cat"},
        {"messages": [{"role": "user", "content": [{"type": "text", "text": "Why?"}]}, MESSAGES[1]]},
    ],
)
def test_chats_go_through_the_template(record):
    assert read("a.jsonl", json.dumps(record)) == [CHAT]


def test_a_column_without_a_header_loses_nothing():
    assert read("a.csv", "why, the cat sleeps\nhow, a dog barks") == [
        "[CLS] why , the cat sleeps [SEP]",
        "[CLS] how , a dog barks [SEP]",
    ]
    assert read("a.csv", "cat\ndog") == ["[CLS] cat [SEP]", "[CLS] dog [SEP]"]


def test_python_names_the_item_that_is_wrong():
    with pytest.raises(onnxsmith.InputError, match=r"^data\[2\]: pairs and single"):
        onnxsmith.optimize(echo_model(), "o.onnx", data=["a cat", "a dog", ("a", "b")])
    with pytest.raises(onnxsmith.InputError, match="cannot be mixed"):
        onnxsmith.optimize(echo_model(), "o.onnx", data=["a cat", {"input_ids": np.ones((1, 2))}])


def test_a_chat_that_awaits_a_reply_ends_with_the_assistants_opening():
    assert read("a.jsonl", json.dumps(MESSAGES[:1])) == ["user : why ? [SEP] assistant :"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "a cat\ncafé".encode("cp1252"), "a.txt: line 2 is not UTF-8"),
        ("a.txt", "a cat".encode("utf-16-le"), "UTF-16"),
        ("a.txt", b"\n \n", "a.txt: it holds no text"),
        ("a.jsonl", b'"a cat"\n{"text": "a dog",}', "a.jsonl, line 2: not JSON"),
        ("a.jsonl", b'{"id": 1, "size": 2}', "line 1: cannot tell which of its keys (id, size)"),
        ("a.jsonl", b'"a cat"\n["a", "b"]', "line 2: pairs and single texts"),
        ("a.jsonl", b'[{"role": "user"}]', 'needs a "role" and a "content"'),
        ("a.jsonl", b'"a \\ud83d"', "surrogate"),
        ("a.csv", b"id,text\n1,a cat, a dog\n", "a.csv, line 2: it has 3 columns"),
        ("a.csv", b"a b c;x\n1;2\n", "cannot tell which"),
        ("a.csv", b'id,text\n1,a cat\n2,"a dog\n3,a bird', "a.csv, line 3: a quote is opened"),
        ("a.docx", b"PK", "a.docx: expected texts"),
    ],
)
def test_what_cannot_be_read_is_named(name, content, cause):
    Path(name).write_bytes(content)
    assert cause in run("run", echo_model(), "--data", name, status=2).stderr


def test_batches_are_padded_to_their_longest_and_cut_to_the_limit():
    texts = random_texts(11)
    Path("a.txt").write_text("\n".join(texts))
    sets = fed(echo_model(model_max_length=9), "a.txt")
    assert [len(each["input_ids"]) for each in sets] == [8, 3]
    assert spelled(sets) == [" ".join(["[CLS]", *text.split()[:7], "[SEP]"]) for text in texts]
    for each in sets:
        assert each["attention_mask"][:, -1].any()
        np.testing.assert_array_equal(each["attention_mask"], each["input_ids"] != 0)
    left = fed(echo_model(padding_side="left"), "a.txt")[0]["attention_mask"]
    assert left[:, -1].all() and not left[:, 0].all()


def test_fixed_sizes_are_filled_and_inputs_are_known_by_their_use():
    model = with_weights(
        """(int32[2,6] a, int32[2,6] b) => (float[2,6,4] y)
        { e = Gather(table, b)  k = Cast<to = 9>(a)  u = Unsqueeze(k, two)  y = Where(u, e, zero) }""",
        table=np.ones((len(WORDS), 4)),
        two=[2],
        zero=0.0,
    )
    Path("a.txt").write_text("a cat")
    save_tokenizer("elsewhere")
    assert "--processor" in run("run", save(model, "m.onnx"), "--data", "a.txt", status=2).stderr
    (inputs,) = fed("m.onnx", "a.txt", "--processor", "elsewhere")
    assert inputs["b"].tolist() == [[2, 10, 11, 3, 0, 0]] * 2
    assert inputs["a"].tolist() == [[1, 1, 1, 1, 0, 0]] * 2


def test_a_model_of_strings_needs_no_tokenizer_and_others_say_what_they_take():
    Path("a.txt").write_text("a cat\na dog")
    strings = save(parse("(string[N,1] x) => (string[N,1] y) { y = Identity(x) }"), "s.onnx")
    assert report("compare", strings, strings, "--data", "a.txt")["input_sets"] == ["a.txt, lines 1 to 2 (x 2x1)"]
    numbers = save(parse("(float[N,3] x) => (float[N,3] y) { y = Relu(x) }"), "n.onnx")
    assert "holds texts, but the model takes 'x'" in run("run", numbers, "--data", "a.txt", status=2).stderr


def test_another_models_tokenizer_is_refused_for_data_and_passed_over_without():
    save_tokenizer("m")
    graph = "(int64[B,S] input_ids) => (float[B,S,2] y) { y = Gather(table, input_ids) }"
    model = save(with_weights(graph, table=np.arange(10.0).reshape(5, 2)), "m/model.onnx")
    Path("a.txt").write_text("a bird")
    assert "has only 5" in run("run", model, "--data", "a.txt", status=2).stderr
    assert report("optimize", model, "-o", "o.onnx", "--require-verified")["inputs"] == "made up"


def test_a_template_cannot_reach_python():
    Path("a.jsonl").write_text(json.dumps(MESSAGES))
    model = echo_model(chat_template="{{ messages.__class__.__mro__[1].__subclasses__() }}")
    assert "line 1: the chat template rejects it" in run("run", model, "--data", "a.jsonl", status=2).stderr


def test_without_data_a_tokenizer_gets_the_built_in_texts():
    model = text_model("states")
    exact = report("optimize", model, "-o", "o.onnx")
    assert exact["inputs"] == "built-in texts"
    # Synthetic masks find more wrong rewrites, and say nothing of a loss.
    assert {each.startswith("the built-in texts") for each in exact["verification"]["input_sets"]} == {True, False}
    quantized = report("optimize", model, "-o", "q.onnx", "--precision", "int8")
    assert all(each.startswith("the built-in texts") for each in quantized["verification"]["input_sets"])
    assert "64 built-in texts" in quantized["summary"]["quality"]


def test_a_large_file_is_sampled_evenly():
    Path("a.txt").write_text("\n".join(random_texts(3000)))
    found = report("optimize", text_model("states"), "-o", "o.onnx", "--precision", "int4", "--data", "a.txt")
    assert "on 512 of 3,000 texts" in found["summary"]["quality"]
    assert "to 2995" in found["verification"]["input_sets"][-1]


def test_python_folders_and_recipes_take_the_same_texts():
    model, texts = text_model("states"), random_texts(40)
    Path("texts").mkdir()
    Path("texts/a.txt").write_text("\n".join(texts))
    run("optimize", model, "-o", "file.onnx", "--precision", "int8", "--data", "texts/a.txt")
    run("optimize", "m", "-o", "folder", "--precision", "int8", "--data", "texts")
    onnxsmith.optimize(model, "python.onnx", precision="int8", data=texts)
    recipe = 'version = 1\noutput = "built"\n[components.e]\nonnx = "m"\nprecision = "int8"\ndata = "texts/a.txt"\n'
    Path("r.toml").write_text(recipe)
    run("build", "r.toml", "--cache", "cache")
    results = ["file.onnx", "folder/model.onnx", "python.onnx", "built/e/model.onnx"]
    assert len({Path(each).read_bytes() for each in results}) == 1
    save_tokenizer("m", model_max_length=4)
    run("build", "r.toml", "--cache", "cache")
    assert Path(results[-1]).read_bytes() != Path(results[0]).read_bytes()


def test_extra_arrays_in_an_npz_are_passed_over():
    model = save(parse("(float[N] x) => (float[N] y) { y = Relu(x) }"), "m.onnx")
    np.savez("a.npz", texts=np.array([{"a": 1}]), when=np.datetime64("2020"), label=3, x=[1.0, 2.0])
    assert fed(model, "a.npz")[0]["x"].tolist() == [1, 2]
    np.savez("a.npz", x=np.array([{"a": 1}]), label=3)
    assert "a.npz: the dtype of 'x'" in run("run", model, "--data", "a.npz", status=2).stderr
