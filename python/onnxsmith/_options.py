"""Each function's keywords. scripts/generate_options.py writes this from src/request/options.h."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from onnxsmith._types import Data, Names, Numbers, PathLike, Shapes, SizeSets


class OptimizeOptions(TypedDict, total=False):
    target: str | None
    precision: Literal["fp32", "fp16", "int8", "int4", "auto"] | None
    keep_io_types: bool
    force_fp32_ops: Names | None
    max_fp32: float | None
    calibrate: bool
    opset: int | None
    runtime_version: str | None
    min_agreement: float | None
    max_kl: float | None
    max_wer: float | None
    measure_as: Literal["classes", "neighbours", "outputs"] | None
    prefer: Literal["speed", "size"] | None
    shapes: Shapes | None
    dims: SizeSets | None
    assume: Names | None
    require_fused: bool
    freeze_initializers: bool
    rules: PathLike | Sequence[PathLike] | None
    disable: Names | None
    activations: Literal["auto", "dynamic", "static", "float"] | None
    activation_bits: Literal["16", "8"] | None
    symmetric_activations: bool
    method: Literal["rtn", "search", "calibrated"] | None
    block_size: int | None
    asymmetric: bool
    accuracy_level: int | None
    bits_per_weight: float | None
    layer_bits: Mapping[str, Any] | None
    embeddings: bool
    include: Names | None
    exclude: Names | None
    max_error: float | None
    quant_format: Literal["QOperator", "QDQ"] | None
    split: Names | None
    cpu_parts: Numbers | None
    allow_misfits: bool
    compile: bool
    rknn_python: PathLike | None
    optimization_level: int | None
    single_core: bool
    quantized_algorithm: Literal["normal", "mmse", "kl_divergence", "gdq"] | None
    quantized_method: Literal["channel", "layer"] | None
    compile_timeout: float | None
    check: bool
    board: str | None
    min_cosine: float | None
    data: Data | None
    processor: PathLike | None
    mean: Numbers | None
    std: Numbers | None
    tolerance: float | None
    verify: bool
    require_verified: bool
    judge_by_parts: bool
    blame: bool
    reproducer: PathLike | None
    external_data: bool
    layout: str | None
    single_file: bool
    overwrite: bool
    report: PathLike | None
    explain: bool
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


class QuantizeOptions(TypedDict, total=False):
    target: str | None
    precision: Literal["int4", "int8"] | None
    runtime_version: str | None
    min_agreement: float | None
    max_kl: float | None
    max_wer: float | None
    measure_as: Literal["classes", "neighbours", "outputs"] | None
    freeze_initializers: bool
    activations: Literal["auto", "dynamic", "static", "float"] | None
    symmetric_activations: bool
    method: Literal["rtn", "search", "calibrated"] | None
    block_size: int | None
    asymmetric: bool
    accuracy_level: int | None
    bits_per_weight: float | None
    layer_bits: Mapping[str, Any] | None
    embeddings: bool
    include: Names | None
    exclude: Names | None
    max_error: float | None
    quant_format: Literal["QOperator", "QDQ"] | None
    data: Data | None
    processor: PathLike | None
    mean: Numbers | None
    std: Numbers | None
    tolerance: float | None
    verify: bool
    require_verified: bool
    judge_by_parts: bool
    blame: bool
    reproducer: PathLike | None
    external_data: bool
    overwrite: bool
    report: PathLike | None
    explain: bool
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


class ImportOptions(TypedDict, total=False):
    target: str | None
    precision: Literal["int4", "int8", "fp32", "fp16", "bf16", "auto"] | None
    weights: Literal["int4", "int8", "float"] | None
    max_fp32: float | None
    calibrate: bool
    runtime_version: str | None
    min_agreement: float | None
    max_kl: float | None
    prefer: Literal["speed", "size"] | None
    lora: PathLike | None
    cache_dir: PathLike | None
    filename: str | None
    num_hidden_layers: int | None
    exclude_embeds: bool
    exclude_lm_head: bool
    prune_lm_head: bool
    include_hidden_states: bool
    enable_cuda_graph: bool
    config_only: bool
    extra_options: Mapping[str, Any] | None
    method: Literal["rtn", "search", "calibrated"] | None
    block_size: int | None
    asymmetric: bool
    accuracy_level: int | None
    bits_per_weight: float | None
    layer_bits: Mapping[str, Any] | None
    embeddings: bool
    include: Names | None
    exclude: Names | None
    max_error: float | None
    quant_format: Literal["QOperator", "QDQ"] | None
    data: Data | None
    processor: PathLike | None
    tolerance: float | None
    verify: bool
    require_verified: bool
    judge_by_parts: bool
    layout: str | None
    overwrite: bool
    report: PathLike | None
    explain: bool
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


class ExportOptions(TypedDict, total=False):
    only: Names | None
    lora: PathLike | None
    lora_scale: float | None
    clip_skip: int | None
    task: str | None
    trust_remote_code: bool
    overwrite: bool
    threads: int | None


class BuildOptions(TypedDict, total=False):
    variables: Mapping[str, Any] | None
    only: Names | None
    skip: Names | None
    variants: Names | None
    dry_run: bool
    scheduler: str | None
    cache: PathLike | None
    overwrite: bool
    report: PathLike | None
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


class InspectOptions(TypedDict, total=False):
    target: str | None
    shapes: Shapes | None
    dims: SizeSets | None
    cuts: bool
    threads: int | None


class CompareOptions(TypedDict, total=False):
    shapes: Shapes | None
    dims: SizeSets | None
    layers: bool
    data: Data | None
    processor: PathLike | None
    mean: Numbers | None
    std: Numbers | None
    tolerance: float | None
    report: PathLike | None
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


class EditOptions(TypedDict, total=False):
    shapes: Shapes | None
    dims: SizeSets | None
    rename: Mapping[str, Any] | None
    keep_outputs: Names | None
    add_outputs: Names | None
    input_types: Mapping[str, Any] | None
    freeze: Mapping[str, Any] | None
    rename_dims: Mapping[str, Any] | None
    last_position: bool
    pooling: Literal["auto", "mean", "first", "last", "max"] | None
    mask: str | None
    normalize: bool
    metadata: Mapping[str, Any] | None
    remove_metadata: Names | None
    data: Data | None
    processor: PathLike | None
    mean: Numbers | None
    std: Numbers | None
    tolerance: float | None
    verify: bool
    require_verified: bool
    external_data: bool
    overwrite: bool
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


class ExtractOptions(TypedDict, total=False):
    shapes: Shapes | None
    dims: SizeSets | None
    inputs: Names | None
    outputs: Names | None
    data: Data | None
    processor: PathLike | None
    mean: Numbers | None
    std: Numbers | None
    tolerance: float | None
    verify: bool
    require_verified: bool
    external_data: bool
    overwrite: bool
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


class SplitOptions(TypedDict, total=False):
    shapes: Shapes | None
    dims: SizeSets | None
    at: str | Sequence[Names] | None
    data: Data | None
    processor: PathLike | None
    mean: Numbers | None
    std: Numbers | None
    tolerance: float | None
    verify: bool
    require_verified: bool
    external_data: bool
    overwrite: bool
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


class MakeTestsOptions(TypedDict, total=False):
    shapes: Shapes | None
    dims: SizeSets | None
    function: str | None
    module: str | None
    scope: str | None
    name: str | None
    max_outputs: int | None
    data: Data | None
    processor: PathLike | None
    mean: Numbers | None
    std: Numbers | None
    tolerance: float | None
    verify: bool
    require_verified: bool
    overwrite: bool
    memory_limit: int | str | None
    runtime: PathLike | None
    threads: int | None


# The flag and the type of each keyword.
FLAGS = {
    "target": ("--target", "word"),
    "precision": ("--precision", "word"),
    "keep_io_types": ("--keep-io-types", "switch"),
    "force_fp32_ops": ("--force-fp32-ops", "list"),
    "max_fp32": ("--max-fp32", "real"),
    "calibrate": ("--no-calibrate", "switch"),
    "opset": ("--opset", "integer"),
    "runtime_version": ("--runtime-version", "word"),
    "min_agreement": ("--min-agreement", "real"),
    "max_kl": ("--max-kl", "real"),
    "max_wer": ("--max-wer", "real"),
    "measure_as": ("--measure-as", "word"),
    "prefer": ("--prefer", "word"),
    "shapes": ("--shape", "table"),
    "dims": ("--dim", "table"),
    "assume": ("--assume", "list"),
    "require_fused": ("--require-fused", "switch"),
    "freeze_initializers": ("--freeze-initializers", "switch"),
    "rules": ("--rules", "files"),
    "disable": ("--disable", "list"),
    "activations": ("--activations", "word"),
    "activation_bits": ("--activation-bits", "word"),
    "symmetric_activations": ("--symmetric-activations", "switch"),
    "method": ("--method", "word"),
    "block_size": ("--block-size", "integer"),
    "asymmetric": ("--asymmetric", "switch"),
    "accuracy_level": ("--accuracy-level", "integer"),
    "bits_per_weight": ("--bits-per-weight", "real"),
    "layer_bits": ("--layer-bits", "table"),
    "embeddings": ("--embeddings", "switch"),
    "include": ("--include", "list"),
    "exclude": ("--exclude", "list"),
    "max_error": ("--max-error", "real"),
    "quant_format": ("--quant-format", "word"),
    "split": ("--split", "list"),
    "cpu_parts": ("--cpu-parts", "numbers"),
    "allow_misfits": ("--allow-misfits", "switch"),
    "compile": ("--compile", "switch"),
    "rknn_python": ("--rknn-python", "file"),
    "optimization_level": ("--optimization-level", "integer"),
    "single_core": ("--single-core", "switch"),
    "quantized_algorithm": ("--quantized-algorithm", "word"),
    "quantized_method": ("--quantized-method", "word"),
    "compile_timeout": ("--compile-timeout", "real"),
    "check": ("--check", "switch"),
    "board": ("--board", "word"),
    "min_cosine": ("--min-cosine", "real"),
    "data": ("--data", "file"),
    "processor": ("--processor", "file"),
    "mean": ("--mean", "numbers"),
    "std": ("--std", "numbers"),
    "tolerance": ("--tolerance", "real"),
    "verify": ("--no-verify", "switch"),
    "require_verified": ("--require-verified", "switch"),
    "judge_by_parts": ("--judge-by-parts", "switch"),
    "blame": ("--no-blame", "switch"),
    "reproducer": ("--reproducer", "file"),
    "external_data": ("--use-external-data-format", "switch"),
    "layout": ("--layout", "word"),
    "single_file": ("--single-file", "switch"),
    "overwrite": ("--overwrite", "switch"),
    "report": ("--report", "file"),
    "explain": ("--explain", "switch"),
    "memory_limit": ("--memory-limit", "size"),
    "runtime": ("--runtime", "file"),
    "threads": ("--threads", "integer"),
    "weights": ("--weights", "word"),
    "lora": ("--lora", "file"),
    "cache_dir": ("--cache-dir", "file"),
    "filename": ("--filename", "word"),
    "num_hidden_layers": ("--num-hidden-layers", "integer"),
    "exclude_embeds": ("--exclude-embeds", "switch"),
    "exclude_lm_head": ("--exclude-lm-head", "switch"),
    "prune_lm_head": ("--prune-lm-head", "switch"),
    "include_hidden_states": ("--include-hidden-states", "switch"),
    "enable_cuda_graph": ("--enable-cuda-graph", "switch"),
    "config_only": ("--config-only", "switch"),
    "extra_options": ("--extra-options", "table"),
    "only": ("--only", "list"),
    "lora_scale": ("--lora-scale", "real"),
    "clip_skip": ("--clip-skip", "integer"),
    "task": ("--task", "word"),
    "trust_remote_code": ("--trust-remote-code", "switch"),
    "variables": ("--set", "table"),
    "skip": ("--skip", "list"),
    "variants": ("--variant", "list"),
    "dry_run": ("--dry-run", "switch"),
    "scheduler": ("--scheduler", "word"),
    "cache": ("--cache", "file"),
    "cuts": ("--cuts", "switch"),
    "layers": ("--layers", "switch"),
    "rename": ("--rename", "table"),
    "keep_outputs": ("--keep-outputs", "list"),
    "add_outputs": ("--add-output", "list"),
    "input_types": ("--input-type", "table"),
    "freeze": ("--freeze", "table"),
    "rename_dims": ("--rename-dim", "table"),
    "last_position": ("--last-position", "switch"),
    "pooling": ("--pooling", "word"),
    "mask": ("--mask", "word"),
    "normalize": ("--normalize", "switch"),
    "metadata": ("--metadata", "table"),
    "remove_metadata": ("--remove-metadata", "list"),
    "inputs": ("--inputs", "list"),
    "outputs": ("--outputs", "list"),
    "at": ("--at", "list"),
    "function": ("--function", "word"),
    "module": ("--module", "word"),
    "scope": ("--scope", "word"),
    "name": ("--name", "word"),
    "max_outputs": ("--max-outputs", "integer"),
}
