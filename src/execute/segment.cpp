#include "execute/segment.h"

#include <algorithm>
#include "base/text.h"
#include "io/onnx_encoder.h"
#include "ir/copy.h"
#include "ir/names.h"

namespace onnxsmith {
namespace {

/// One run's sizes would make the runtime refuse a branch that cannot run with them, and never does.
DeclaredType type_of_input(const Value& source, const Tensor& example) {
  DeclaredType type =
      declare_tensor(example.type(), source.rank() == example.rank() ? source.facts.shape : std::nullopt);
  for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) (*type.shape)[axis].name.clear();
  return type;
}

/// Kernels may need small constants at load time, and MatMulNBits heeds its accuracy level only for weights that it
/// could repack then.
bool is_inlined(const Value& value, uint64_t largest_constant) {
  const uint64_t largest_inlined = std::max<uint64_t>(largest_constant, 1024);
  const auto is_repacked = [](Use use) { return use.node->is("com.microsoft::MatMulNBits") && use.index > 0; };
  return value.constant() &&
         (value.constant()->byte_size() <= largest_inlined || std::ranges::any_of(value.uses(), is_repacked));
}

}  // namespace

Feeds parts_in(const Feeds& feeds, const std::string& input) {
  Feeds parts;
  for (const auto& [name, tensor] : feeds) {
    if (name == input || name.starts_with(input + "[")) parts[name.substr(input.size())] = tensor;
  }
  return parts;
}

Segment::Segment(Runtime& runtime, const Model& whole, std::span<const Node* const> nodes, const Values& results,
                 const Lookup& example, Session::Level level, uint64_t largest_constant) {
  Model model{std::max<int64_t>(whole.ir_version, 4), whole.opsets};
  Graph& graph = *model.graph;
  GraphCopier copier;
  Values fed;
  for (const Node* node : nodes) {
    for (Value* source : dependencies(*node)) {
      if (copier.values.contains(source)) continue;
      if (is_inlined(*source, largest_constant)) {
        copier.values[source] = graph.add_constant(*source->constant());
      } else {
        (copier.values[source] = graph.add_input(source->name))->declaration =
            is_container_input(*source) ? source->declaration : Declaration{type_of_input(*source, example(*source))};
        fed.push_back(source);
      }
    }
    for (Value* output : copier.copy_node(*node, graph.sink()).outputs()) {
      if (output) output->declaration.reset();
    }
  }
  for (size_t i = 0; i < results.size(); ++i) graph.add_output(copier.values[results[i]], {text("result {}", i)});
  assign_names(model);
  session_.emplace(runtime, encode_model(model).flatten(), Session::Threads::All, level);
  for (const Value* source : fed) {
    const std::string& name = copier.values[source]->name;
    source->constant() ? session_->hold(name, *source->constant()) : void(inputs_.emplace_back(name, source));
  }
}

std::vector<Output> Segment::run(const Lookup& tensor_of, const Feeds& given) const {
  Feeds feeds;
  for (const auto& [name, source] : inputs_) {
    const Feeds parts = is_container_input(*source) ? parts_in(given, source->name) : Feeds{{"", tensor_of(*source)}};
    for (const auto& [place, tensor] : parts) feeds[name + place] = tensor;
  }
  return session_->run(feeds);
}

}  // namespace onnxsmith
