"""These tests run results on real providers. WebGPU needs a Vulkan driver, for which Mesa's software one will do."""

import importlib.util
import sys
from pathlib import Path

PLAIN = Path(__file__).parents[1] / "python"
sys.path.append(str(PLAIN))
spec = importlib.util.spec_from_file_location("plain_conftest", PLAIN / "conftest.py")
plain = importlib.util.module_from_spec(spec)
spec.loader.exec_module(plain)
# The helpers of tests/python import it under this name.
globals().update({name: each for name, each in vars(plain).items() if not name.startswith("_")})
