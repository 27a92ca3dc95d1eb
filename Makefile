# Needs make and Python 3; scripts/bootstrap.py fetches the compiler and everything else into a cache.
PRESET ?= release
BUILD := build/$(PRESET)
BIN := $(CURDIR)/.deps/bin
SOURCES = $(shell find src include tests examples -name '*.cpp' -o -name '*.h')
export PATH := $(BIN):$(PATH)
# So that the wheel is linked from the objects that the last build compiled.
export CCACHE_BASEDIR := $(CURDIR)
export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/leaks.supp:print_suppressions=0

.PHONY: build deps demo options test fuzz lint tidy format wheel bench

build: deps
	@test -f $(BUILD)/build.ninja || $(BIN)/cmake --preset $(PRESET)
	$(BIN)/cmake --build --preset $(PRESET) $(TARGETS)

deps:
	@prefix=$$(python3 scripts/bootstrap.py --dev) && \
	  if [ "$$(readlink .deps)" != "$$prefix" ]; then rm -rf build && ln -sfn "$$prefix" .deps; fi

demo: TARGETS = --target onnxsmith
demo: build
	$(BUILD)/onnxsmith optimize examples/tiny-bert.onnx -o build/tiny-bert.onnx --overwrite

# The Python keywords and docs/options.md, from src/request/options.h.
options: TARGETS = --target onnxsmith
options: build
	$(BIN)/python scripts/generate_options.py $(BUILD)/onnxsmith

test: build
	$(BUILD)/tests/onnxsmith_tests --gtest_brief=1
	ONNXSMITH_EXECUTABLE=$(CURDIR)/$(BUILD)/onnxsmith $(BIN)/python -m pytest -q

# Each reader for SECONDS. What is found stays in build/fuzz, and the next run goes on from it.
fuzz: PRESET = fuzz
fuzz: BUILD = build/fuzz
fuzz: build
	cd $(BUILD) && for reader in $(or $(READERS),$(notdir $(wildcard tests/fuzz/corpus/*))); do \
	  mkdir -p found/$$reader && READER=$$reader ./fuzzer -max_total_time=$(or $(SECONDS),600) -timeout=10 -max_len=8192 \
	    -artifact_prefix=$$reader- found/$$reader $(CURDIR)/tests/fuzz/corpus/$$reader || exit; done

lint: deps
	@$(BIN)/clang-format --dry-run --Werror $(SOURCES)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy

# Precompiled headers save it two fifths of its time. FILES chooses some sources.
tidy: deps
	$(BIN)/cmake --preset tidy
	$(BIN)/ninja -C build/tidy CMakeFiles/onnxsmith_core.dir/cmake_pch.hxx.pch tests/CMakeFiles/onnxsmith_tests.dir/cmake_pch.hxx.pch
	@printf '%s\n' $(or $(FILES),$(filter %.cpp,$(SOURCES))) | xargs -P "$$(nproc)" -n 1 $(BIN)/clang-tidy -p build/tidy --quiet

format: deps
	@$(BIN)/clang-format -i $(SOURCES)
	$(BIN)/ruff format .

wheel: deps
	$(BIN)/python -m pip wheel . --no-deps --wheel-dir dist -C build-dir=build/wheel -C cmake.define.ONNXSMITH_DEPS=$(CURDIR)/.deps

# MODELS lists the .onnx files to measure; see docs/benchmarks.md.
bench: TARGETS = --target onnxsmith
bench: build
	@test -d build/peers || ($(BIN)/python -m venv build/peers && build/peers/bin/pip install -q -r bench/requirements.txt)
	build/peers/bin/python bench/scaling.py --onnxsmith $(BUILD)/onnxsmith
	build/peers/bin/python bench/optimize.py --onnxsmith $(BUILD)/onnxsmith $(or $(MODELS),examples/tiny-bert.onnx)
	build/peers/bin/python bench/inference.py --onnxsmith $(BUILD)/onnxsmith $(or $(MODELS),examples/tiny-bert.onnx)
