#include "commands/transformers_js.h"

#include "base/error.h"
#include "io/json_file.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

struct Variant {
  const char* dtype;
  const char* suffix;
};

Variant variant_of(const Precision& precision) {
  using enum Precision::Storage;
  if (precision.weights == Int4) return precision.is_fp16() ? Variant{"q4f16", "_q4f16"} : Variant{"q4", "_q4"};
  if (precision.weights == Int8) return {"q8", "_quantized"};
  return precision.is_fp16() ? Variant{"fp16", "_fp16"} : Variant{"fp32", ""};
}

}  // namespace

Path transformers_js_path(const Path& file, const Precision& precision) {
  if (file.has_parent_path() && file.parent_path() != "onnx")
    refuse("--layout transformers.js: it loads models from the top of a folder or from onnx/, and not {}",
           file.string());
  for (const char* suffix : {"_fp16", "_quantized", "_int8", "_uint8", "_q4", "_q4f16", "_bnb4"}) {
    if (file.stem().string().ends_with(suffix))
      refuse("--layout transformers.js: {} is named as a variant already; give a folder with only the fp32 models",
             file.string());
  }
  return Path("onnx") / text("{}{}.onnx", file.stem().string(), variant_of(precision).suffix);
}

std::string transformers_js_data_name(const Path& file, const Precision& precision) {
  return transformers_js_path(file, precision).filename().string() + "_data";
}

void arrange_for_transformers_js(FolderResult& result, const Path& staged, const Path& config,
                                 const Precision& precision) {
  const char* dtype = variant_of(precision).dtype;
  Json own{{"dtype", dtype}};
  // An imported decoder has its cache in the type that it computes in.
  if (result.is_imported && precision.is_fp16()) own["kv_cache_dtype"] = {{dtype, "float16"}};
  fs::create_directories(staged / "onnx");
  for (auto& [name, model, job] : result.components) {
    const auto move = [&](Path& published, const Path& place) {
      fs::rename(staged / published.lexically_relative(result.output), staged / place);
      published = result.output / place;
    };
    const Path place = transformers_js_path(model.output.lexically_relative(result.output), precision);
    move(model.output, place);
    if (model.data_file.empty()) continue;
    move(model.data_file, "onnx" / model.data_file.filename());
    own["use_external_data_format"][place.filename().string()] = true;
  }
  Json settings = read_json_object(config);
  settings["transformers.js_config"] = own;
  fs::remove(staged / "config.json");
  write_json(settings, staged / "config.json");
}

}  // namespace onnxsmith
