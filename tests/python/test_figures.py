"""Speed, size and quality. Each figure of quality is computed again here, from ONNX Runtime's outputs."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxsmith
import pytest
import soundfile
from conftest import EXAMPLE, execute, names_in, report, run, save, with_weights
from PIL import Image
from text_models import WORDS, encoded, random_texts, text_model

TEXTS = random_texts(96)
# With float activations, the result does not depend on the release of the runtime.
COARSE = ["--precision", "int4", "--accuracy-level", "1", "--max-error", "2"]


def both_outputs(model, texts=TEXTS, name="y"):
    Path("a.jsonl").write_text("\n".join(map(json.dumps, texts)))
    found = report("optimize", model, "-o", "o.onnx", *COARSE, "--data", "a.jsonl")
    return found, *(execute(str(each), **encoded(texts))[name].astype(float) for each in (model, "o.onnx"))


def divergences(wanted, got):
    p, q = (each - np.log(np.exp(each).sum(-1, keepdims=True)) for each in (wanted, got))
    return (np.exp(p) * (p - q)).sum(-1)


def test_the_summary_opens_with_the_three_figures():
    lines = run("optimize", EXAMPLE, "-o", "o.onnx").stdout.splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["Speed", "Size", "Quality"]
    assert "ms before" in lines[0] and "synthetic inputs" in lines[0]
    found = report("optimize", EXAMPLE, "-o", "e.onnx", "-e")
    assert found["bytes_before"] == EXAMPLE.stat().st_size
    assert found["bytes_after"] == sum(file.stat().st_size for file in Path().glob("e.onnx*"))
    speed = found["speed"]
    assert speed["speedup"] == pytest.approx(speed["seconds_before"] / speed["seconds_after"])
    assert ("SLOWER" in found["summary"]["speed"]) == (speed["speedup"] <= 1 / 1.05)


@pytest.mark.parametrize(
    ("flags", "reason"), [("--target cuda", "cuda cannot run here"), ("--no-verify", "--no-verify")]
)
def test_speed_is_left_out_where_it_cannot_be_measured(flags, reason):
    found = report("optimize", EXAMPLE, "-o", "o.onnx", *flags.split())
    assert found["speed"] is None and reason in found["summary"]["speed"]


def test_random_tokens_give_no_figure_in_the_tasks_terms():
    done = run("optimize", EXAMPLE, "-o", "o.onnx", "--precision", "int4")
    assert "agreement" not in done.stdout and "--data measures it" in done.stdout


def test_classes_also_on_what_calibration_did_not_see():
    found, wanted, got = both_outputs(text_model("pooled", 40))
    same, quality = wanted.argmax(1) == got.argmax(1), found["quality"]
    assert (quality["task"], quality["items"]) == ("classes", 96)
    assert quality["agreement"] == pytest.approx(same.mean()) and same.mean() < 1
    assert quality["kl_divergence"] == pytest.approx(divergences(wanted, got).mean(), rel=1e-3)
    unseen = np.arange(96) // 8 % 4 == 3
    assert quality["unseen"]["kl_divergence"] == pytest.approx(divergences(wanted, got)[unseen].mean(), rel=1e-3)


def test_labels_of_tokens_leave_padding_out():
    found, wanted, got = both_outputs(text_model("tokens", 9))
    same = (wanted.argmax(-1) == got.argmax(-1))[encoded(TEXTS)["attention_mask"] == 1]
    assert (found["quality"]["task"], found["quality"]["agreement"]) == ("labels", pytest.approx(same.mean()))


def neighbours(vectors):
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return [set(row[1:11]) for row in np.argsort(-vectors @ vectors.T)]


@pytest.mark.parametrize("pooling", [None, "max"])
def test_neighbours_are_pooled_as_the_folder_says(pooling):
    model = text_model("states")
    if pooling:
        kinds = [{"type": f"sentence_transformers.models.{each}", "path": ""} for each in ("Transformer", "Pooling")]
        Path("m/modules.json").write_text(json.dumps(kinds))
        Path("m/config.json").write_text(json.dumps({"pooling_mode": pooling}))
    found, *states = both_outputs(model)
    is_token = encoded(TEXTS)["attention_mask"][..., None] == 1
    wanted, got = (neighbours(np.where(is_token, each, -9).max(1) if pooling else each.sum(1)) for each in states)
    same = np.mean([len(a & b) / 10 for a, b in zip(wanted, got, strict=True)])
    assert (found["quality"]["task"], found["quality"]["agreement"]) == ("neighbours", pytest.approx(same))
    assert same < 1


def test_too_few_texts_have_no_neighbours():
    assert both_outputs(text_model("states"), TEXTS[:5])[0]["quality"]["task"] == "outputs"
    flags = ["--data", "a.jsonl", "--min-agreement", 0.9]
    assert "needs more inputs" in run("optimize", "m/model.onnx", "-o", "no.onnx", *flags, status=2).stderr


def test_the_user_can_say_what_an_output_is():
    model, wanted, got = text_model("pooled", 40), *both_outputs("m/model.onnx")[1:]
    flags = [*COARSE, "--data", "a.jsonl", "--overwrite", "--measure-as"]
    assert report("optimize", model, "-o", "o.onnx", *flags, "neighbours")["quality"]["task"] == "neighbours"
    cosine = (wanted * got).sum() / np.linalg.norm(wanted) / np.linalg.norm(got)
    assert report("optimize", model, "-o", "o.onnx", *flags, "outputs")["quality"]["agreement"] == pytest.approx(cosine)


def test_each_model_of_a_folder_must_meet_the_budget():
    text_model("pooled", 40).rename("m/classifier.onnx")
    text_model("states")
    Path("a.txt").write_text("\n".join(TEXTS))
    flags = ["--data", "a.txt", "--max-kl", 1e-4]
    assert "in classifier, its KL" in run("optimize", "m", "-o", "out", *COARSE, *flags, status=3).stderr
    done = report("optimize", "m", "-o", "out", "--precision", "auto", "--prefer", "size", *flags)
    assert done["components"]["classifier"]["quality"]["kl_divergence"] <= 1e-4


def test_ranking_is_within_each_query():
    found, wanted, got = both_outputs(text_model("pooled", 1), [(TEXTS[i // 12], text) for i, text in enumerate(TEXTS)])
    before, after = (each.reshape(8, 12, 1) > each.reshape(8, 1, 12) for each in (wanted, got))
    assert (found["quality"]["task"], found["quality"]["agreement"]) == ("ranking", pytest.approx(after[before].mean()))
    assert after[before].mean() < 1


def test_boxes_of_a_detector_with_queries():
    random = np.random.default_rng(0)
    model = with_weights(
        """(float[1,3,8,8] x) => (float[1,30,4] boxes, float[1,30,6] scores) {
            f = Flatten(x)  s = MatMul(f, w)  r = Reshape(s, by_query)  scores = Add(r, nothing)
            b = MatMul(f, zeros)  p = Reshape(b, by_query)  boxes = Add(p, places) }""",
        w=random.standard_normal((192, 180)) / 2,
        zeros=random.standard_normal((192, 120)) * 1e-6,
        nothing=[0, 0, 0, 0, 0, 4.0],
        places=np.stack([np.arange(30) / 30, *[np.full(30, 0.02)] * 3], -1),
        by_query=[1, 30, -1],
    )
    Path("photos").mkdir()
    pictures = random.integers(0, 256, (6, 8, 8, 3), np.uint8)
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(f"photos/{number}.png")
    found = report("optimize", save(model, "m.onnx"), "-o", "o.onnx", *COARSE, "--method", "rtn", "--data", "photos")

    def detections(path):
        fed = pictures.transpose(0, 3, 1, 2)[:, None].astype(np.float32) / 255
        scores = np.exp([execute(path, x=x)["scores"][0].astype(float) for x in fed])
        return set(map(tuple, np.argwhere((scores / scores.sum(-1, keepdims=True))[..., :-1] >= 0.5)))

    wanted, got = detections("m.onnx"), detections("o.onnx")
    assert found["quality"]["task"] == "boxes" and wanted != got
    assert found["quality"]["agreement"] == pytest.approx(len(wanted & got) / len(wanted | got))


def word_errors(wanted, got):
    costs = np.add.outer(np.arange(len(wanted) + 1), np.arange(len(got) + 1))
    for i, j in np.ndindex(len(wanted), len(got)):
        costs[i + 1, j + 1] = min(costs[i, j + 1] + 1, costs[i + 1, j] + 1, costs[i, j] + (wanted[i] != got[j]))
    return costs[-1, -1]


def test_word_errors_of_a_model_that_gives_a_letter_for_each_frame():
    random, letters = np.random.default_rng(0), ["<pad>", "|", "A", "B", "C"]
    graph = "(float[1,T] x) => (float[1,F,5] y) { f = Reshape(x, frames)  h = MatMul(f, u)  y = MatMul(h, w) }"
    weights = {"u": random.standard_normal((128, 128)), "w": random.standard_normal((128, 5)), "frames": [1, -1, 128]}
    model = save(with_weights(graph, **weights), "m.onnx")
    Path("vocab.json").write_text(json.dumps({letter: i for i, letter in enumerate(letters)}))
    Path("preprocessor_config.json").write_text('{"sampling_rate": 16000, "do_normalize": false}')
    wave = random.uniform(-1, 1, 128 * 300).astype(np.float32)
    soundfile.write("a.wav", wave, 16000, "FLOAT")
    found = report("optimize", model, "-o", "o.onnx", *COARSE, "--method", "rtn", "--data", "a.wav")

    def words(path):
        best = execute(path, x=wave[None])["y"][0].argmax(-1)
        return "".join(letters[i] for i in best[np.diff(best, prepend=-1) != 0] if i).replace("|", " ").split()

    rate = word_errors(words("m.onnx"), words("o.onnx")) / len(words("m.onnx"))
    assert found["quality"]["word_error_rate"] == pytest.approx(rate) and rate > 0


def encoder_and_decoder(size=128):
    """A translator whose decoder adds up the encoder's states and its last token."""
    random = np.random.default_rng(2)
    encoder = text_model("states")
    encoder.rename("m/encoder_model.onnx")
    decoder = with_weights(
        f"""(int64[B,T] input_ids, float[B,S,{size}] encoder_hidden_states) => (float[B,T,{len(WORDS)}] logits) {{
            e = Gather(table, input_ids)  c = ReduceSum(encoder_hidden_states, one)  s = Add(e, c)  t = Tanh(s)
            logits = MatMul(t, head) }}""",
        table=3 * random.standard_normal((len(WORDS), size)),
        head=random.standard_normal((size, len(WORDS))),
        one=[1],
    )
    save(decoder, "m/decoder_model.onnx")
    Path("m/generation_config.json").write_text('{"decoder_start_token_id": 2, "eos_token_id": 3, "max_length": 7}')


def test_an_encoder_and_its_decoder_are_calibrated_and_judged_together():
    def translate(folder, text):
        states, ids = execute(f"{folder}/encoder_model.onnx", **encoded([text]))["y"], [2]
        while len(ids) < 7 and ids[-1] != 3:
            logits = execute(f"{folder}/decoder_model.onnx", input_ids=np.array([ids]), encoder_hidden_states=states)
            ids.append(logits["logits"][0, -1].argmax())
        return [WORDS[i] for i in ids if i > 8]

    encoder_and_decoder()
    Path("a.txt").write_text("\n".join(TEXTS[:16]))
    found = report("optimize", "m", "-o", "out", *COARSE, "--include", "*", "--data", "a.txt")
    for each in found["components"].values():
        assert (each["inputs"], each["quantization"]["method"]) == ("real", "calibrated")
    pairs = [(translate("m", text), translate("out", text)) for text in TEXTS[:16]]
    rate = sum(word_errors(*pair) for pair in pairs) / sum(len(wanted) for wanted, _ in pairs)
    assert found["quality"]["word_error_rate"] == pytest.approx(rate) and rate > 0
    flags = [*COARSE, "--include", "*", "--data", "a.txt", "--max-wer", rate / 2]
    assert "word error rate" in run("optimize", "m", "-o", "no", *flags, status=3).stderr
    assert not Path("no").exists()


def test_a_budget_holds_for_a_precision_that_is_given():
    model = text_model("pooled", 40)
    agreement = both_outputs(model)[0]["quality"]["agreement"]
    flags = [*COARSE, "--data", "a.jsonl"]
    assert (
        "agreement"
        in run("optimize", model, "-o", "no.onnx", *flags, "--min-agreement", agreement + 0.005, status=3).stderr
    )
    assert "KL" in run("optimize", model, "-o", "no.onnx", *flags, "--max-kl", 0, status=3).stderr
    assert "transcripts" in run("optimize", model, "-o", "no.onnx", *flags, "--max-wer", 0.1, status=2).stderr
    assert "--data" in run("optimize", EXAMPLE, "-o", "no.onnx", "--min-agreement", 0.5, status=2).stderr
    assert not Path("no.onnx").exists()


@pytest.mark.parametrize("source", ["m/model.onnx", "m"])
@pytest.mark.parametrize("agreement", [0.3, 0.97, 1])
def test_auto_writes_the_smallest_that_meets_the_budget_and_says_how_to_get_it(source, agreement):
    text_model("states")
    Path("a.txt").write_text("\n".join(TEXTS))
    first, second = (name + Path(source).suffix for name in ("first", "second"))
    flags = ["--data", "a.txt", "--min-agreement", agreement]
    found = report("optimize", source, "-o", first, "--precision", "auto", "--prefer", "size", *flags)
    meeting = [each for each in found["variants"] if each["meets_budget"]]
    (chosen,) = [each for each in meeting if each["chosen"]]
    assert chosen["bytes_after"] == min(each["bytes_after"] for each in meeting) == found["bytes_after"]
    assert found["quality"]["agreement"] >= agreement and found["output"] == first
    run("optimize", source, "-o", second, *chosen["flags"].split(), *flags)
    written = [Path(each, "model.onnx") if source == "m" else Path(each) for each in (first, second)]
    assert written[0].read_bytes() == written[1].read_bytes()
    assert names_in() == sorted(["a.txt", "m", first, second])


def test_auto_takes_the_fastest_by_its_own_table():
    done = report("optimize", text_model("states"), "-o", "o.onnx", "--precision", "auto", "--min-agreement", 0.1)
    assert max(done["variants"], key=lambda each: each["speed"]["speedup"])["chosen"]
    assert "already exists" in run("optimize", "m/model.onnx", "-o", "o.onnx", "--precision", "auto", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--precision auto", "--data"),
        ("--precision auto --no-verify", "--no-verify"),
        ("--precision auto --target rk3588", "NPU"),
        ("--prefer size", "--precision auto"),
    ],
)
def test_auto_refuses_what_it_cannot_measure(flags, cause):
    assert cause in run("optimize", EXAMPLE, "-o", "o.onnx", *flags.split(), status=2).stderr
    assert names_in() == []


def test_a_function_can_be_the_measure():
    model, inputs = text_model("states"), encoded(TEXTS)

    def closeness(path):
        return -np.abs(execute(str(path), **inputs)["y"] - execute(str(model), **inputs)["y"]).max()

    options = {"precision": "auto", "prefer": "size", "data": TEXTS}
    result = onnxsmith.optimize(model, "o.onnx", measure=closeness, min_score=-0.15, **options)
    (chosen,) = [each for each in result.report["variants"] if each["chosen"]]
    assert chosen["score"] == pytest.approx(closeness("o.onnx")) and chosen["flags"] == "--precision int8"
    assert result.speedup > 0 and 0.5 < result.agreement <= 1 and result.summary.startswith("Speed")
    with pytest.raises(onnxsmith.VerificationError, match="no variant has a score of at least 1"):
        onnxsmith.optimize(model, "no.onnx", measure=closeness, min_score=1, **options)
    with pytest.raises(ZeroDivisionError):
        onnxsmith.optimize(model, "no.onnx", measure=lambda path: 1 / 0, min_score=1, **options)
    assert names_in() == ["m", "o.onnx"]


def test_a_result_that_changes_most_answers_is_refused_whatever_its_cosine():
    model = onnx.load(text_model("pooled", 40))
    (head,) = [each for each in model.graph.initializer if each.name == "head"]
    # The classes differ by less than int4 can tell.
    weights = onnx.numpy_helper.to_array(head)
    head.CopyFrom(onnx.numpy_helper.from_array(weights[:, :1] + weights / 100, "head"))
    Path("a.txt").write_text("\n".join(TEXTS))
    flags = ["--precision", "int4", "--method", "rtn", "--data", "a.txt"]
    assert "of its answers" in run("optimize", save(model, "m/model.onnx"), "-o", "o.onnx", *flags, status=3).stderr
    run("optimize", "m/model.onnx", "-o", "o.onnx", *flags, "--min-agreement", 0)


def test_the_padding_of_texts_is_no_part_of_the_quantization_error():
    model = onnx.load(text_model("states"))
    model.graph.node[-1].CopyFrom(onnx.helper.make_node("Identity", ["h"], ["y"]))
    found, wanted, got = both_outputs(save(model, "m/model.onnx"), TEXTS[:8])
    is_token = encoded(TEXTS[:8])["attention_mask"] == 1
    error = np.linalg.norm((wanted - got)[is_token]) / np.linalg.norm(wanted[is_token])
    assert found["quantization"]["loss"][0]["relative_error"] == pytest.approx(error, rel=1e-3)
