"""What a command does with the files that are in its output folder already, and with links in its input."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import EXAMPLE, linear, names_in, parse, report, run, save
from test_import import checkpoint

CHAIN = "(float[N] x) => (float[N] y) { a = Sin(x)  b = Cos(a)  y = Abs(b) }"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("mine")
    return dict.fromkeys(names, b"mine")


def forget_signatures(folder):
    """As in a clone, or the output of an older release."""
    shutil.copytree(folder, "copy", copy_function=shutil.copyfile)
    shutil.rmtree(folder)
    Path("copy").rename(folder)


@pytest.fixture
def signs():
    try:
        os.setxattr(".", "user.test", b"")
    except OSError:
        pytest.skip("the file system has no extended attributes")


@pytest.fixture
def sources(monkeypatch):
    save(linear(), "models/unet/model.onnx", external=True)
    Path("models/README.md").write_text("theirs")
    save(parse(CHAIN), "chain.onnx")
    checkpoint()
    # It stands in for the package's exporter, which needs PyTorch.
    Path("python").write_text("""#!/usr/bin/env python3
import json, pathlib, sys
request = json.loads(sys.argv[-1])
for part in request["only"] or ["unet", "vae"]:
    pathlib.Path(request["output"], part).mkdir(parents=True)
    pathlib.Path(request["output"], part, "model.onnx").write_text(part)
print(json.dumps({"models": [], "tolerance": 0, "warnings": []}))""")
    Path("python").chmod(0o755)
    monkeypatch.setenv("ONNXSMITH_PYTHON", str(Path("python").absolute()))


@pytest.mark.parametrize("is_signed", [True, False])
@pytest.mark.parametrize(
    ("command", "mine"),
    [
        ("optimize models", [".git/HEAD", "thesis.txt", "unet/tuned.onnx", "unet/deep/er/notes"]),
        ("quantize models", [".git/HEAD", "other.onnx"]),
        ("export checkpoint", [".git/HEAD", "unet/tuned.onnx"]),
        ("import checkpoint", ["tuned.onnx", "tuned.onnx.data", "merges.txt", "report.html"]),
        ("split chain.onnx --at a", ["part7.onnx", "part1.rknn"]),
        ("run chain.onnx", ["test_data_set_0/notes.txt", "test_data_set_9/input_0.pb"]),
        (f"make-tests {EXAMPLE} --scope intermediate --name c", ["c_0/c_0.onnx.bak", "c_0/test_data_set_0/notes"]),
    ],
)
def test_running_again_keeps_the_users_files(sources, command, mine, is_signed):
    run(*command.split(), "-o", "out")
    wanted = contents("out") | write("out", *mine)
    if not is_signed:
        forget_signatures("out")
    run(*command.split(), "-o", "out", "--overwrite")
    assert contents("out") == wanted
    assert not list(Path().rglob(".onnxsmith-*"))


def test_links_empty_folders_and_permissions_stay(sources):
    Path("out/private/empty").mkdir(parents=True)
    Path("out/private").chmod(0o700)
    write("elsewhere", "notes")
    Path("out/link").symlink_to("../elsewhere")
    run("optimize", "models", "-o", "out", "--overwrite")
    assert Path("out/private/empty").is_dir()
    assert Path("out/private").stat().st_mode & 0o777 == 0o700
    assert Path("out/link").readlink() == Path("../elsewhere")
    assert contents("elsewhere") == {"notes": b"mine"}


@pytest.mark.parametrize("mine", ["README.md", "unet", "README.md/notes", "unet/model.onnx/notes"])
def test_a_file_of_the_users_that_is_in_the_way_is_not_replaced(sources, mine):
    before = write("project", mine)
    assert "move it away" in run("optimize", "models", "-o", "project", "--overwrite", status=2).stderr
    assert contents("project") == before


def test_an_earlier_result_is_replaced_and_its_spare_files_go_unless_touched(sources, signs):
    for name in ("spare/model.onnx", "edited.onnx", "renamed.onnx"):
        save(linear(), f"models/{name}")
    run("optimize", "models", "-o", "out")
    before = contents("out")
    write("out", "edited.onnx")
    Path("out/renamed.onnx").rename("out/backup.onnx")
    shutil.rmtree("models")
    save(linear(seed=1), "models/unet/model.onnx")
    Path("models/README.md").write_text("new")
    assert "edited.onnx is no part" in run("optimize", "models", "-o", "out", "--overwrite").stderr
    assert names_in("out") == ["README.md", "backup.onnx", "edited.onnx", "unet"]
    assert names_in("out/unet") == ["model.onnx"]
    assert (contents("out")["README.md"], contents("out")["backup.onnx"]) == (b"new", before["renamed.onnx"])
    assert report("compare", "models/unet/model.onnx", "out/unet/model.onnx")["same"]


@pytest.mark.parametrize("is_signed", [True, False])
def test_an_edited_file_and_a_stale_setting_are_set_aside(sources, is_signed):
    run("import", "checkpoint", "-o", "out")
    wanted = contents("out")
    write("out", "genai_config.json", "chat_template.jinja")
    Path("out/model.onnx").chmod(0o600)
    if not is_signed:
        forget_signatures("out")
    for _ in range(2):
        run("import", "checkpoint", "-o", "out", "--overwrite")
    assert contents("out") == wanted | {"genai_config.json.replaced": b"mine", "chat_template.jinja.replaced": b"mine"}
    assert not is_signed or Path("out/model.onnx").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("words", ["models -o out", "models/unet/model.onnx -o out/unet/model.onnx -e"])
def test_weights_that_a_kept_model_reads_are_not_replaced(sources, words):
    run("optimize", *words.split())
    shutil.copyfile("out/unet/model.onnx", "out/unet/v1.onnx")
    before = contents("out")
    assert "v1.onnx" in run("optimize", *words.split(), "--overwrite", status=2).stderr
    assert contents("out") == before


def test_an_empty_path_is_not_taken_for_none(sources):
    assert "--lora is empty" in run("import", "checkpoint", "-o", "out", "--lora", "", status=2).stderr


def test_fewer_parts_and_a_partial_export(sources, signs):
    run("split", "chain.onnx", "-o", "parts", "--at", "a", "--at", "b")
    run("split", "chain.onnx", "-o", "parts", "--at", "a", "--overwrite")
    assert names_in("parts") == ["part1.onnx", "part2.onnx", "parts.json"]
    run("export", "checkpoint", "-o", "out")
    run("export", "checkpoint", "-o", "out", "--only", "unet", "--overwrite")
    assert names_in("out") == ["unet", "vae"]


def test_the_data_is_never_replaced(sources):
    Path("out").mkdir()
    np.savez("out/unet.npz", x=np.ones((2, 64), np.float32))
    before = contents("out")
    run("optimize", "models", "-o", "out", "--data", "out", "--overwrite", status=2)
    run("optimize", "models/unet/model.onnx", "-o", "out/unet.npz", "--data", "out/unet.npz", "--overwrite", status=2)
    assert contents("out") == before


def test_a_reproducer_does_not_take_the_users_models_for_its_own(sources):
    before = write("fault", "before.onnx")
    assert "before.onnx" in run("optimize", "chain.onnx", "-o", "o.onnx", "--reproducer", "fault", status=2).stderr
    assert contents("fault") == before


def build(source, key="optimized", status=0):
    Path("recipe.toml").write_text(f'version = 1\noutput = "out"\n[components.unet]\n{key} = "{source}"')
    return run("build", "recipe.toml", "--cache", "cache", "--json", status=status)


def test_a_build_keeps_an_edited_file_that_it_writes_anew_and_pruning_takes_only_its_own(sources):
    build("models", "onnx")
    wanted = contents("out")
    write("out", "unet/model.onnx")
    [warning] = json.loads(build("models", "onnx").stdout)["warnings"]
    mine = write("cache/v1", "notes/todo", "entries/diary/monday", "entries/.git/HEAD", "locks/keys")
    run("cache", "prune", "--all", "--cache", "cache")
    assert contents("out") == wanted
    assert Path(warning.rpartition(" kept as ")[2]).read_text() == "mine"
    assert mine.items() <= contents("cache/v1").items()


def move_outside(path):
    Path("private").mkdir(exist_ok=True)
    path = Path(path)
    path.symlink_to(path.rename(Path("private", path.name)).absolute())


@pytest.mark.parametrize(
    ("command", "link"),
    [
        ("optimize models", "models/README.md"),
        ("optimize models", "models/unet"),
        ("optimize models", "models/unet/model.onnx"),
        ("optimize models/unet/model.onnx", "models/unet/model.onnx.data"),
        ("run models/unet/model.onnx", "models/unet/model.samples"),
        ("run models/unet/model.onnx", "models/unet/model.samples/0.npz"),
        ("import checkpoint", "checkpoint/tokenizer.json"),
        ("import checkpoint", "checkpoint/model.safetensors"),
        ("export checkpoint", "checkpoint/tokenizer.json"),
        ("make-tests tested/m.onnx --scope intermediate", "tested/test_data_set_0/input_0.pb"),
    ],
)
def test_a_link_out_of_the_models_folder_is_refused(sources, command, link):
    Path("models/unet/model.samples").mkdir()
    np.savez("models/unet/model.samples/0.npz", x=np.ones((2, 64), np.float32))
    Path("checkpoint/tokenizer.json").write_text("{}")
    write("tested", "test_data_set_0/input_0.pb")
    shutil.copy(EXAMPLE, "tested/m.onnx")
    move_outside(link)
    assert "outside the model's" in run(*command.split(), "-o", "out", status=2).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("source", "link"),
    [("models", "unet"), ("models", "unet/config.json"), ("models/unet/model.onnx", "unet/model.onnx.data")],
)
def test_a_build_follows_no_link_out_of_its_source(sources, source, link):
    write("models", "unet/config.json")
    move_outside(f"models/{link}")
    assert "outside the model's" in build(source, status=2).stderr
    assert not Path("out").exists()


def test_a_link_into_git_is_refused_and_one_among_the_models_files_is_followed(sources):
    write("models", ".git/config")
    Path("models/unet/README.md").symlink_to("../README.md")
    Path("linked").symlink_to("models")
    run("optimize", "linked", "-o", "out")
    assert contents("out")["unet/README.md"] == b"theirs"
    Path("models/LICENSE").symlink_to(".git/config")
    assert "LICENSE" in run("optimize", "models", "-o", "other", status=2).stderr


@pytest.mark.parametrize("has_shared_store", [False, True])
@pytest.mark.parametrize(
    "command", ["optimize models", "optimize models/unet", "import checkpoint", "export checkpoint"]
)
def test_the_links_of_the_hugging_face_cache_are_followed(sources, command, has_shared_store):
    verb, source = command.split()
    run(verb, source, "-o", "wanted")
    top = Path(source).parts[0]
    repository = Path("hub/models--owner--name")
    snapshot = Path(shutil.copytree(top, repository / "snapshots/0abc"))
    (repository / "blobs").mkdir()
    for number, name in enumerate(contents(snapshot)):
        blob = (snapshot / name).rename(repository / f"blobs/{number}")
        (snapshot / name).symlink_to(os.path.relpath(blob, (snapshot / name).parent))
        if has_shared_store:
            Path(f"hub/blobs/{number}").mkdir(parents=True)
            blob.symlink_to(blob.rename(f"hub/blobs/{number}/file").absolute())
    run(verb, snapshot / Path(source).relative_to(top), "-o", "out")
    assert contents("out") == contents("wanted")
    write("hub", "token")
    (snapshot / Path(source).relative_to(top) / "vocab.json").symlink_to(Path("hub/token").absolute())
    assert "vocab.json" in run(verb, snapshot / Path(source).relative_to(top), "-o", "other", status=2).stderr
