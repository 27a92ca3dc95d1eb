#include "readers.h"

#include "analysis/inference.h"
#include "analysis/statistics.h"
#include "build/recipe.h"
#include "importers/gguf_checkpoint.h"
#include "io/model_reader.h"
#include "io/numpy_reader.h"
#include "io/onnx_encoder.h"
#include "io/safetensors.h"
#include "ir/names.h"
#include "ops/schema.h"
#include "rewrite/rule_file/syntax.h"

namespace onnxsmith::test {
namespace {

void touch(const Tensor& tensor) {
  if (tensor.type() != ElementType::String) static_cast<void>(tensor.loaded());
}

void use_model(const Path& path) {
  Model model = read_model(path).model;
  check_nodes(model);
  const Inference inference(model);
  take_statistics(model);
  assign_names(model);
  static_cast<void>(encode_model(model).flatten());
}

void use_arrays(const Path& path) {
  if (!File::open(path)->read_all().starts_with("PK")) return touch(read_npy(path));
  for (const NamedTensor& array : read_npz(path)) touch(array.tensor);
}

void use_checkpoint(const Path& path) {
  for (const auto& [name, tensor] : read_safetensors(path)) touch(tensor);
}

void use_gguf(const Path& path) {
  const GgufCheckpoint file(path);
  for (const auto& [name, tensor] : file.weights()) touch(tensor);
  std::vector<std::string> warnings;
  static_cast<void>(file.text_files(warnings));
}

void use_rules(const Path& path) { rule_file::parse_rules(File::open(path)->read_all()); }

void use_recipe(const Path& path) {
  const Recipe recipe = read_recipe(path, {});
  for (const Recipe::Variant& variant : recipe.variants) {
    for (const auto& [component, settings] : recipe.components.items()) recipe.settings_of(variant, component);
  }
}

}  // namespace

const std::map<std::string, Reader>& readers() {
  static const std::map<std::string, Reader> all{
      {"onnx", use_model}, {"numpy", use_arrays}, {"safetensors", use_checkpoint},
      {"gguf", use_gguf},  {"rules", use_rules},  {"recipe", use_recipe}};
  return all;
}

}  // namespace onnxsmith::test
