#include "passes/surgery/lookup.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"

namespace onnxsmith {
namespace {

/// "then_branch/" for each subgraph on the way to a value, which tells equal names in two branches apart.
std::string path_to(const Graph& graph) {
  const Node* owner = graph.owner();
  if (owner == nullptr) return "";
  const auto holds_it = [&](const Attribute& each) { return !each.graphs.empty() && each.graphs[0].get() == &graph; };
  const auto attribute = std::ranges::find_if(owner->attributes, holds_it);
  const std::string label = owner->name.empty() && owner->output() ? owner->output()->name : owner->name;
  return text("{}{}/{}/", path_to(owner->graph()), label, attribute == owner->attributes.end() ? "" : attribute->name);
}

std::string full_name(const Value& value) { return path_to(value.graph()) + value.name; }

}  // namespace

TensorIndex::TensorIndex(const Model& model) {
  for_each_graph(*model.graph, [&](const Graph& graph) {
    values_.append_range(graph.inputs());
    values_.append_range(graph.initializers() | std::views::filter([](Value* value) { return !value->is_input(); }));
    for (const Node& node : graph) values_.append_range(node.outputs());
  });
  std::erase_if(values_, [](const Value* value) { return !value || value->name.empty(); });
  for (const Value* value : values_) names_.insert(value->name);
}

Values TensorIndex::meanings_of(const std::string& name) const {
  Values found;
  for (Value* value : values_) {
    if (value->name == name && !value->graph().owner()) return {value};
    if (value->name == name) found.push_back(value);
  }
  if (!found.empty()) return found;
  const std::string ending = name.starts_with('/') ? name : "/" + name;
  for (Value* value : values_) {
    if (("/" + full_name(*value)).ends_with(ending)) found.push_back(value);
  }
  return found;
}

Value* TensorIndex::find(const std::string& name) const {
  const Values found = meanings_of(name);
  return found.size() == 1 ? found[0] : nullptr;
}

Value& TensorIndex::get(const std::string& name, std::string_view flag) const {
  constexpr size_t most_listed = 4;
  const Values found = meanings_of(name);
  if (found.size() == 1) return *found[0];
  std::vector<std::string> names;
  for (const Value* value : found | std::views::take(most_listed)) names.push_back(text("'{}'", full_name(*value)));
  if (!found.empty())
    refuse("{}: '{}' could mean {} tensors, such as {}; give one in full", flag, name, found.size(), join(names, ", "));
  for (const Value* value : values_) {
    if (value->producer() && value->producer()->name == name)
      refuse("{}: '{}' is a node, not a tensor; did you mean its output '{}'?", flag, name, value->name);
    names.push_back(value->name);
  }
  refuse("{}: the model has no tensor '{}'{}", flag, name, suggestion(name, names));
}

Values TensorIndex::get_all(const std::vector<std::string>& lists, std::string_view flag) const {
  Values found;
  for (const std::string& list : lists) {
    for (const std::string& name : split_names(list, [&](const std::string& whole) { return find(whole); })) {
      if (Value* value = &get(name, flag); !std::ranges::contains(found, value)) found.push_back(value);
    }
  }
  if (found.empty() && !lists.empty()) refuse("{}: name at least one tensor", flag);
  return found;
}

std::vector<std::string> split_names(const std::string& list, const std::function<bool(const std::string&)>& is_name) {
  if (is_name(list)) return {list};
  std::vector<std::string> names;
  for (const std::string& part : split(list, ",")) {
    if (!trim(part).empty()) names.emplace_back(trim(part));
  }
  return names;
}

}  // namespace onnxsmith
