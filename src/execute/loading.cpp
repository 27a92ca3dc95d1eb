#include "execute/loading.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "execute/random_draws.h"
#include "io/model_writer.h"
#include "ir/names.h"
#include "ops/schema.h"
#include "runtime/evaluator.h"

namespace onnxsmith {
namespace {

/// Counts nodes as if functions were inlined, which finds recursion and calls that multiply without bound.
class InlinedSize {
 public:
  explicit InlinedSize(const Model& model) : model_(model) {}

  int64_t of(Graph& graph, int depth = 0) {
    constexpr int deepest_call = 100;
    constexpr int64_t most_nodes = 20'000'000;
    int64_t size = 0;
    for_each_node(graph, [&](const Node& node) {
      const Function* function = model_.function_called_by(node);
      if (function && depth == deepest_call)
        refuse("the function '{}' calls itself, or calls nest too deeply", op_type_of(node.kind()));
      if (function && !sizes_.contains(function)) sizes_[function] = of(*function->body, depth + 1);
      size += function ? sizes_[function] + 1 : 1;
      if (size > most_nodes) refuse("its functions expand to more than {} nodes", human_count(most_nodes));
    });
    return size;
  }

 private:
  const Model& model_;
  std::unordered_map<const Function*, int64_t> sizes_;
};

Path runnable_copy(Model& model, const Path& stored, const Path& scratch, bool needs_copy) {
  const SeededDraws seeds(model);
  if (!seeds.any() && !needs_copy) return stored;
  assign_names(model);
  write_unstaged(model, scratch);
  return scratch;
}

}  // namespace

ModelFile load_model(const Path& path) {
  ModelFile file = read_model(path);
  Model& model = file.model;
  about_file(path, [&] {
    check_nodes(model);
    if (!model.functions.empty()) InlinedSize(model).of(*model.graph);
  });
  number_draws(model);
  return file;
}

void check_pins(const Path& path, const Pins& pins, const Inference& inference) {
  if (pins.empty() || inference.contradiction().empty()) return;
  throw FileError(path, "the model cannot run with the pinned sizes: " + inference.contradiction());
}

std::string why_not_rewritable(const Model& model) {
  if (model.has_training_info) return "it holds training graphs, which refer to its values by name";
  if (model.opset() > newest_opset())
    return text("its opset {} is newer than {}, the last that onnxsmith knows", model.opset(), newest_opset());
  if (model.opset() > 0 && model.opset() < oldest_understood_opset) {
    return text("its opset {} is older than {}; convert it with --opset", model.opset(), oldest_understood_opset);
  }
  return "";
}

Evaluator evaluator_on(Runtime& runtime) {
  return [&runtime](const Node& node, const Opsets& opsets) { return evaluate_node(runtime, node, opsets); };
}

InputProfile profile_simplified(Model& model, Inference& inference, Runtime& runtime) {
  if (why_not_rewritable(model).empty()) {
    Rewriter rewriter(model, inference);
    simplify(rewriter, simplify_rules(evaluator_on(runtime)));
  }
  return profile_inputs(model, inference);
}

Path runnable_file(ModelFile& file, const Path& stored, const Path& scratch) {
  // Some releases of ONNX Runtime refuse external data behind links, as in the Hugging Face cache.
  const auto is_link = [](const Path& path) { return std::filesystem::is_symlink(path); };
  const bool is_linked = !file.data_files.empty() && (is_link(stored) || std::ranges::any_of(file.data_files, is_link));
  return runnable_copy(file.model, stored, scratch, file.is_text || is_linked);
}

RunnableFile::RunnableFile(const Path& model) : scratch_(std::filesystem::temp_directory_path() / "onnxsmith-run") {
  ModelFile file = load_model(model);
  path_ = std::filesystem::absolute(runnable_file(file, model, scratch_.path("model.onnx")));
}

Path runnable_copy(Model& model, const Path& scratch) { return runnable_copy(model, {}, scratch, true); }

Path runnable_file(Model& model, const Path& stored, const Path& scratch) {
  return runnable_copy(model, stored, scratch, names_text_model(stored));
}

}  // namespace onnxsmith
