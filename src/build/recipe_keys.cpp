#include "build/recipe_keys.h"

#include <array>

namespace onnxsmith {
namespace {

using enum RecipeKey::Type;
constexpr unsigned none = RecipeKey::None;
constexpr unsigned exporting = RecipeKey::Export;
constexpr unsigned importing = RecipeKey::Import;
constexpr unsigned editing = RecipeKey::Edit;
constexpr unsigned optimizing = RecipeKey::Optimize;
constexpr unsigned converting = importing | optimizing;

constexpr auto of_component = std::to_array<RecipeKey>({
    {"export", Word},
    {"import", Word},
    {"onnx", Path},
    {"optimized", Path},
    {"component", Word},
    {"export_if_missing", Flag},
    {"keep_fp32", Flag},
    {"lora", Path, exporting | importing},
    {"lora_scale", Number, exporting, "", "1"},
    {"clip_skip", Number, exporting, "", "0"},
    {"task", Word, exporting},
    {"trust_remote_code", Flag, exporting},
    {"weights", Word, importing, "", "", "int4,int8,float"},
    {"extra_options", Table, importing},
    {"target", Word, converting, "", "cpu"},
    {"precision", Word, converting, "", "", "fp32,fp16,int8,int4"},
    {"keep_io_types", Flag, optimizing},
    {"force_fp32_ops", Words, optimizing},
    {"opset", Number, optimizing},
    {"runtime_version", Word, optimizing},
    {"rules", Paths, optimizing},
    {"disable", Words, optimizing},
    {"assume", Words, optimizing},
    {"require_fused", Flag, optimizing},
    {"freeze_initializers", Flag, optimizing},
    {"external_data", Flag, optimizing, "--use-external-data-format"},
    {"dims", Table, optimizing, "--dim"},
    {"shapes", Table, optimizing, "--shape"},
    {"method", Word, converting, "", "", "rtn,search,calibrated"},
    {"block_size", Number, converting, "", "32"},
    {"asymmetric", Flag, converting},
    {"accuracy_level", Number, converting},
    {"bits_per_weight", Number, converting},
    {"embeddings", Flag, converting},
    {"include", Words, converting},
    {"exclude", Words, converting},
    {"max_error", Number, converting},
    {"split", Words, optimizing},
    {"cpu_parts", Word, optimizing},
    {"allow_misfits", Flag, optimizing},
    {"compile", Flag, optimizing},
    {"rknn_python", Path, optimizing},
    {"optimization_level", Number, optimizing, "", "3"},
    {"single_core", Flag, optimizing},
    {"quantized_algorithm", Word, optimizing},
    {"quantized_method", Word, optimizing},
    {"compile_timeout", Number, optimizing},
    {"check", Flag, optimizing},
    {"board", Word, optimizing},
    {"min_cosine", Number, optimizing},
    {"data", Path, converting},
    {"mean", Word, optimizing},
    {"std", Word, optimizing},
    {"tolerance", Number, converting},
    {"judge_by_parts", Flag, converting},
    {"calibrate", Flag, converting, "--no-calibrate"},
    {"verify", Flag, converting | editing, "--no-verify"},
    {"require_verified", Flag, converting | editing},
});

constexpr auto of_edit = std::to_array<RecipeKey>({
    {"rename", Table, editing},
    {"keep_outputs", Words, editing},
    {"add_outputs", Words, editing, "--add-output"},
    {"input_types", Table, editing, "--input-type"},
    {"freeze", Table, editing},
    {"rename_dims", Table, editing, "--rename-dim"},
    {"metadata", Table, editing},
});

constexpr auto of_sizes = std::to_array<RecipeKey>({{"dims", Table, none}, {"shapes", Table, none}});

}  // namespace

std::span<const RecipeKey> component_keys() { return of_component; }
std::span<const RecipeKey> edit_keys() { return of_edit; }
std::span<const RecipeKey> size_keys() { return of_sizes; }

}  // namespace onnxsmith
