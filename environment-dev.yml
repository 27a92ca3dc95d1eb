# Added to environment.yml for tests and linting.
channels: [conda-forge]
dependencies:
  - gtest
  - ccache
  - mold
  - clang-tools 22.*
  - clang-22
  - python 3.11.*
  - pip
  - onnx 1.22.*
  - onnxruntime 1.26.* *_cpu
  - huggingface_hub
  - distributed
  - jinja2
  - pillow
  - pysoundfile
  - soxr-python
  - tokenizers 0.*
  - sympy
  - pytest
  - ruff
  - mypy
