# What building onnxsmith needs. scripts/bootstrap.py installs it; environment-dev.yml adds the test tools.
channels: [conda-forge]
dependencies:
  - gxx 15.*
  - sysroot_linux-64 2.28.*
  - libonnx 1.22.*
  - onnxruntime-cpp 1.24.* *_cpu
  - patchelf
  - libzip
  - cli11
  - nlohmann_json
  - libhwy
  - xxhash
  - indicators
  - eigen 3.4.*
  - tomlplusplus
  - cmake
  - ninja
