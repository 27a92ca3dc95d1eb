"""Florence-2's recipe with Rockchip's toolkit. Run it where tests/clients/export runs, with transformers 4."""

import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxsmith
import pytest
from onnxsmith._rknn.driver import interpreter

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[2] / "examples"
TOOLKIT = os.environ.get("ONNXSMITH_RKNN_PYTHON", "")
pytestmark = pytest.mark.skipif(not TOOLKIT, reason="needs rknn-toolkit2")


def simulated(file, part, stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    command = [interpreter(TOOLKIT), "-I", HERE / "simulate.py", file.absolute()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = stack.enter_context(subprocess.Popen(command, cwd=folder, **pipes))

    def run(feeds):
        np.savez(folder / "feeds.npz", **{name: feeds[name] for name in part["inputs"]})
        print(file=process.stdin, flush=True)
        assert "answered\n" in process.stdout
        return dict(zip(part["outputs"], np.load(folder / "results.npz").values(), strict=True))

    return run


@pytest.mark.parametrize("kind", ["own", "microsoft"])
def test_the_compiled_parts_give_pytorchs_tokens(kind, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.syspath_prepend(HERE.parent / "export")
    import caption_with_florence2 as example
    import small_florence as small

    with torch.no_grad():
        small.save(kind, Path(kind))
    if kind == "own":
        small.save_overflowing(Path(kind), Path("hot"))
    side = small.SIDES[kind]
    Path("recipe.toml").write_text((EXAMPLES / "florence2-rk3588.toml").read_text().replace("768", str(side)))
    lengths = [side**2 // 32**2 + prompt for prompt in (16, 18)]
    variables = {"model": "hot" if kind == "own" else kind, "trust_remote_code": "true", "cache_length": small.LENGTH}
    onnxsmith.build("recipe.toml", "out", variables=variables | {"lengths": ",".join(map(str, lengths))}, cache="cache")

    on_npu = set()
    with contextlib.ExitStack() as stack:

        def load_part(folder, part):
            file = folder / part["file"]
            if part["device"] == "cpu":
                return example.load_onnx(file)
            assert file.with_suffix(".rknn").stat().st_size > 0
            on_npu.add(folder.parent.name)
            return simulated(file, part, stack)

        monkeypatch.setattr(example, "load_part", load_part)
        tokens = example.caption(Path("out"), Path(f"{kind}.png"), small.PROMPT, lengths, small.LENGTH)
    assert on_npu == {"vision_encoder", "encoder", "cross_attention_cache", "decoder_with_fixed_cache"}
    assert tokens == json.loads(Path(f"{kind}.json").read_text())
