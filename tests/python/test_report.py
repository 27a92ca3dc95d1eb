import json
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import onnx
import pytest
from conftest import EXAMPLE, EXECUTABLE, linear, report, run, save
from test_import import checkpoint

HOSTILE = '</title></svg><script>document.title="owned"</script><img src=x onerror=alert(1)>\x1b[2J"\'&'


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data + "\n"


def page_of(*words, status=0):
    run(*words, "--report", "r.html", status=status)
    return Page(Path("r.html").read_text())


def write_recipe(settings):
    Path("r.toml").write_text(f'version = 1\noutput = "out"\n[components.m]\nonnx = "{EXAMPLE}"\n{settings}')
    return "build", "r.toml", "--cache", "cache"


def chain(length, name="v"):
    nodes = [onnx.helper.make_node("Sin", [f"{name}{i}"], [f"{name}{i + 1}"], f"{name}{i}") for i in range(length)]
    ports = [[onnx.helper.make_tensor_value_info(f"{name}{i}", onnx.TensorProto.FLOAT, [4])] for i in (0, length)]
    return onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "g", *ports), ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]
    )


def test_it_shows_before_and_after_fusion_ranges_and_errors():
    page = page_of("optimize", EXAMPLE, "-o", "a.onnx", "--precision", "fp16", "--target", "cuda")
    for words in (
        "Verified on synthetic inputs",
        "Nodes: 220 → ",
        "Weights: ",
        "2 of 2 blocks fused",
        "at least one batch entry",
        "the limit of fp16",
    ):
        assert words in page.text
    assert page.tags.count("svg") == 2
    assert page.tags.count("circle") > 10


def test_a_failure_has_a_report_that_says_why():
    page = page_of("optimize", EXAMPLE, "-o", "a.onnx", "--target", "onnx", "--require-fused", status=3)
    assert "needs opset 23" in page.text
    assert not Path("a.onnx").exists()


def test_the_other_commands_and_folders_have_one():
    save(linear(), "models/one/model.onnx")
    assert "one\nVerified" in page_of("optimize", "models", "-o", "fast").text
    assert "Quantization error" in page_of("quantize", "models/one/model.onnx", "-o", "q.onnx").text
    assert "Different: " in page_of("compare", "models/one/model.onnx", "q.onnx", status=3).text
    checkpoint()
    assert "MatMulNBits" in page_of("import", "checkpoint", "-o", "chat").text
    Path("r.toml").write_text('version = 1\n[components.one]\nonnx = "models"')
    assert "out/one/model.onnx\nVerified" in page_of("build", "r.toml", "-o", "out", "--cache", "cache").text


def test_names_are_only_ever_text():
    page = page_of("optimize", save(chain(3, HOSTILE), "m.onnx"), "-o", "a.onnx", "--target", "rk3588")
    assert '<script>document.title="owned"</script>' in page.text
    assert "\x1b" not in page.text
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes


def test_it_stays_small_for_a_large_graph():
    page = page_of("optimize", save(chain(15000), "m.onnx"), "-o", "a.onnx", "--target", "rk3588")
    assert "and 14500 more" in page.text
    assert Path("r.html").stat().st_size < 200_000


def test_only_an_earlier_report_is_replaced():
    Path("r.html").write_text("mine")
    assert "not an earlier report" in run("optimize", EXAMPLE, "-o", "a.onnx", "--report", "r.html", status=2).stderr
    assert "end in .html" in run("compare", EXAMPLE, EXAMPLE, "--report", EXAMPLE, status=2).stderr
    assert not Path("a.onnx").exists()
    Path("r.html").unlink()
    for target in ("cuda", "dml"):
        run("optimize", EXAMPLE, "-o", f"{target}.onnx", "--target", target, "--report", "r.html")
        assert f"for {target}" in Path("r.html").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_chromium_builds_the_page_that_was_written():
    written = page_of("optimize", save(chain(3, HOSTILE), "m.onnx"), "-o", "a.onnx", "--target", "rk3588")
    words = ["chromium", "--headless", "--no-sandbox", "--user-data-dir=profile", "--disable-background-networking"]
    words += ["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", Path("r.html").absolute().as_uri()]
    shown = Page(subprocess.check_output(words, text=True, timeout=120))
    assert [tag for tag in shown.tags if tag not in ("html", "head", "body", "tbody")] == written.tags


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("onnxsmith in", "inspect"),
        ("onnxsmith optimize m.onnx --rep", "--reproducer --report"),
        ("onnxsmith optimize --target c", "cpu cuda"),
        ("onnxsmith optimize --target = c", "cpu cuda"),
        ("onnxsmith optimize --assume n", "no-padding"),
        ("onnxsmith cache p", "prune"),
        ("onnxsmith optimize m", ""),
    ],
)
def test_bash_completes(typed, offered):
    script = f'eval "$({EXECUTABLE} completion bash)"; COMP_WORDS=({typed}); COMP_CWORD={len(typed.split()) - 1}; '
    script += '_onnxsmith; echo "${COMPREPLY[*]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered


@pytest.mark.parametrize("flags", [[], ["--use_multi_head_attention"]])
def test_fusing_keeps_the_count_of_products(flags):
    run("optimize", EXAMPLE, "-o", "a.onnx", *flags)
    before, after = (report("inspect", each, "--dim", "batch=2,sequence=5")["flops"] for each in (EXAMPLE, "a.onnx"))
    assert before == after


def test_the_verdict_and_the_manifest_state_the_loss_by_quantizing():
    loss = report("optimize", EXAMPLE, "-o", "a.onnx", "--precision", "int4")["quantization"]["loss"][0]
    assert "apart from the quantization error" in page_of(*write_recipe('precision = "int4"')).text
    step = json.loads(Path("out/manifest.json").read_text())["components"]["m"]["steps"][-1]
    kept = step["verification"]["quantization"]["loss"][0]
    assert kept["relative_error"] == pytest.approx(loss["relative_error"], rel=0.05)


def test_a_build_that_fails_its_check_gets_a_page():
    assert "m: optimize" in page_of(*write_recipe('precision = "int4"\nmax_error = 1e-9'), status=3).text


def test_a_report_does_not_take_the_place_of_the_result():
    assert "needs that name" in run("optimize", EXAMPLE, "-o", "a.html", "--report", "a.html", status=2).stderr
    assert not Path("a.html").exists()
