"""What the executable hears when Python lacks a package."""

import pytest
from onnxsmith import _callback
from onnxsmith._executable import BAD_INPUT

WRAPPED = """
try:
    import absent_package
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("Could not import module 'SomeModel'") from error
"""


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent_package", "this needs the package absent_package; run pip install 'onnxsmith[export]'"),
        (WRAPPED, "this model needs the package absent_package, which is not installed"),
        ("raise ModuleNotFoundError('SomeModel needs\\n timm')", "SomeModel needs timm"),
        ("raise ImportError('SomeModel needs\\n timm')", "SomeModel needs timm"),
    ],
)
def test_the_missing_package_is_named(tmp_path, monkeypatch, source, message):
    (tmp_path / "lacking.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(_callback.VERBS, "export", ("lacking", "export"))
    assert _callback.answer("export", {}) == ({"error": message}, BAD_INPUT)
