"""Names on the Hugging Face hub, against a small hub of our own."""

import hashlib
import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import onnxsmith
import pytest
from conftest import EXAMPLE, ROOT, report, run
from onnxsmith import _executable
from test_import import checkpoint

COMMIT = "c" * 40
TOKEN = "hf_OnlyForThisTest"


class Hub(BaseHTTPRequestHandler):
    """Serves hub/OWNER/NAME. Those of the owner `private` need the token."""

    def do_GET(self):
        steps = self.path.partition("?")[0].strip("/").split("/")
        is_listing = steps[:2] == ["api", "models"]
        owner, name, *rest = [*steps[2 * is_listing :], ""]
        folder = self.server.folder / owner / name
        file = folder.joinpath(*rest[2:])
        self.server.tokens.add(self.headers["Authorization"])
        status, body = 200, b""
        if owner == "private" and self.headers["Authorization"] != f"Bearer {TOKEN}":
            status = 401
        elif not (folder if is_listing else file).exists():
            status = 404
        elif is_listing:
            body = json.dumps(self.listing(folder, rest[0] == "tree")).encode()
        else:
            body = file.read_bytes()
            self.server.fetched.add(file.name)
        self.send_response(status)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    @staticmethod
    def listing(folder, is_tree):
        files = sorted(folder.iterdir())
        if is_tree:
            return [{"type": "file", "path": f.name, "size": f.stat().st_size, "oid": COMMIT} for f in files]
        return {"id": folder.name, "sha": COMMIT, "siblings": [{"rfilename": file.name} for file in files]}

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    for owner in ("owner", "private"):
        Path("hub", owner).mkdir(parents=True)
        checkpoint(folder=f"hub/{owner}/llama")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.tokens, server.fetched = Path("hub").absolute(), set(), set()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(Path("home").absolute()))
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
        for name in ("HF_TOKEN", "HF_HUB_OFFLINE", "HF_HUB_CACHE"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


def test_the_builders_model_name_is_downloaded_to_its_cache(hub):
    Path("hub/owner/llama/pytorch_model.bin").touch()
    assert report("import", "-m", "owner/llama", "-o", "out", "-p", "int4", "-e", "cpu", "-c", "cache")["verified"]
    assert Path("cache/models--owner--llama").is_dir()
    assert hub.fetched == {"config.json", "model.safetensors"}


def test_a_path_that_exists_wins_and_a_wrong_option_is_found_first(hub):
    Path("owner").mkdir()
    checkpoint(folder="owner/llama")
    run("import", "--model_name=owner/llama", "-o", "a", "--no-verify")
    run("import", "-m", "private/llama", "-i", "owner/llama", "-o", "b", "--no-verify")
    run("import", "-m", "private/llama", "-o", "c", "--extra_options", "algo_config=best", status=2)
    assert not hub.tokens
    assert "owner/lama: there is no such folder, and it" in run("import", "owner/lama", "-o", "c", status=2).stderr


def test_a_bare_name_works_in_python_and_for_models_in_onnx(hub):
    assert onnxsmith.import_checkpoint("owner/llama@main", "out").verified
    Path("hub/owner/bert").mkdir()
    shutil.copy(EXAMPLE, "hub/owner/bert/model.onnx")
    assert onnxsmith.optimize("owner/bert", "fast").verified
    assert Path("fast/model.onnx").is_file()


@pytest.mark.parametrize("words", ["hf://owner/llama/q4.gguf", "-m owner/llama -i q4.gguf"])
def test_only_the_named_gguf_file_is_downloaded(hub, words):
    for name in ("q4.gguf", "q8.gguf"):
        Path("hub/owner/llama", name).write_bytes(b"cut short")
    assert f"{COMMIT}/q4.gguf: " in run("import", *words.split(), "-o", "out", status=2).stderr
    assert hub.fetched == {"q4.gguf"}


def test_the_token_reaches_the_hub_and_nothing_else(hub):
    words = ["import", "-m", "private/llama", "-o", "out", "--report", "out.html", "--json", "--explain"]
    done = run(*words, "--extra_options", f"hf_token={TOKEN}")
    assert hub.tokens == {f"Bearer {TOKEN}"}
    swallowed = run(*words, f"hf_token={TOKEN}", status=2)
    Path("r.toml").write_text(f'version = 1\n[components.m]\nimport = "out"\nextra_options.hf_token = "{TOKEN}"')
    recipe = run("build", "r.toml", "-o", "built", "--cache", "cache", status=2)
    assert "set $HF_TOKEN" in recipe.stderr
    Path("r.toml").unlink()
    assert all(TOKEN not in each.stdout + each.stderr for each in (done, swallowed, recipe))
    assert all(TOKEN.encode() not in file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_the_token_is_not_on_the_executables_command_line(hub, monkeypatch):
    Path("spy").write_text(f'#!/bin/sh\necho "$@" >> seen\nexec {_executable.executable()} "$@"\n')
    Path("spy").chmod(0o755)
    monkeypatch.setenv("ONNXSMITH_EXECUTABLE", str(Path("spy").absolute()))
    onnxsmith.import_checkpoint("private/llama", "a", cache_dir="c", verify=False, extra_options={"hf_token": TOKEN})
    words = ["import", "private/llama", "-o", "b", "--no-verify", "--extra_options", f"hf_token={TOKEN}"]
    subprocess.run([sys.executable, "-m", "onnxsmith", *words], check=True)
    assert Path("seen").read_text().count("hf_token=true") == 2 and TOKEN not in Path("seen").read_text()


def test_a_stored_token_can_be_withheld(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    run("import", "-m", "private/llama", "-o", "out", "--extra_options", "hf_token=false", status=2)
    assert hub.tokens == {None}
