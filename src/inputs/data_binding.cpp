#include <algorithm>
#include <regex>

#include "base/error.h"
#include "inputs/synthetic_inputs.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

Tensor fitted(const Tensor& tensor, const InputSpec& input) {
  const ElementType type = input.facts.type;
  const std::string wanted = to_string(declare_tensor(type, input.facts.shape));
  if (!is_known(tensor.type())) refuse("the dtype of '{}' is not supported; save plain numbers", input.name);
  const auto fits = [](Dim dim, int64_t size) { return dim.constant().value_or(size) == size; };
  if (input.facts.shape && !std::ranges::equal(*input.facts.shape, tensor.dims(), fits)) {
    refuse("'{}' has the shape {}, but the model takes {}", input.name, dims_text(tensor.dims()), wanted);
  }
  if (const auto converted = in_element_type(tensor, type)) return *converted;
  refuse("'{}' holds {}, but the model takes {}", input.name, name_of(tensor.type()), wanted);
}

const std::string& name_in_model(const InputSpec& input) {
  return input.container.empty() ? input.name : input.container;
}

bool belongs_to(const std::string& name, const InputSpec& input) {
  return name == name_in_model(input) || (!input.container.empty() && name.starts_with(input.container + "["));
}

/// Named by their places. `whole` is the entry that stands for the whole input, if there is one.
std::vector<NamedTensor> parts_for(const DataSet& set, size_t whole, const InputSpec& first) {
  const bool holds_tensor = first.name == first.container;
  std::vector<NamedTensor> parts;
  if (set.containers.contains(whole)) {
    parts = set.containers.at(whole);
    if (holds_tensor && parts.size() == 1) parts[0].name.clear();
  } else if (whole < set.tensors.size()) {
    const Tensor& tensor = set.tensors[whole].tensor;
    // NumPy stacks a list of arrays.
    const bool is_stacked = first.name == first.container + "[0]" && tensor.rank() > 0 && can_rearrange(tensor);
    if (!is_stacked) return {{tensor}};
    for (int64_t i = 0; i < tensor.dims()[0]; ++i)
      parts.push_back(
          {sliced(tensor, 0, i, 1).reshaped({tensor.dims().begin() + 1, tensor.dims().end()}), text("[{}]", i)});
  }
  for (const NamedTensor& each : set.tensors) {
    if (each.name.starts_with(first.container + "["))
      parts.push_back({each.tensor, each.name.substr(first.container.size())});
  }
  return parts;
}

/// The profile has a few elements of a sequence, and a few entries of a map. The data may have any number.
std::pair<std::string, Tensor> fitted_part(const NamedTensor& part, const std::string& container,
                                           const InputProfile& profile) {
  static const std::regex index(R"(\[(0|[1-9]\d{0,8})\])");
  const auto like =
      std::ranges::find(profile.inputs, container + std::regex_replace(part.name, index, "[0]"), &InputSpec::name);
  if (like == profile.inputs.end()) {
    refuse("the input '{}' takes arrays with names such as '{}', not '{}'", container,
           std::ranges::find(profile.inputs, container, &InputSpec::container)->name, container + part.name);
  }
  InputSpec spec = *like;
  spec.name = container + part.name;
  if (part.name.ends_with("s]")) spec.facts.shape = Dims{Dim::unknown_size()};
  return {spec.name, fitted(part.tensor, spec)};
}

/// A gap would silently end a sequence.
void check_complete(const Feeds& feeds, const InputProfile& profile) {
  static const std::regex part(R"((.*)\[(\d+|keys|values)\])");
  for (const auto& [name, tensor] : feeds) {
    std::smatch found;
    const auto is_plain = [&](const InputSpec& input) { return input.name == name && input.container.empty(); };
    if (std::ranges::any_of(profile.inputs, is_plain) || !std::regex_match(name, found, part) || found[2] == "0")
      continue;
    const auto index = parse_integer(found.str(2));
    const std::string other =
        text("{}[{}]", found.str(1), index ? std::to_string(*index - 1) : (found[2] == "keys" ? "values" : "keys"));
    if (!feeds.contains(other)) refuse("it has '{}', but no '{}'", name, other);
    if (!index && feeds.at(other).count() != tensor.count()) refuse("'{}' and '{}' differ in length", name, other);
  }
}

}  // namespace

Sample bind_data_set(const DataSet& set, const InputProfile& profile) {
  std::vector<const InputSpec*> inputs;
  for (const InputSpec& input : profile.inputs) {
    if (inputs.empty() || name_in_model(*inputs.back()) != name_in_model(input)) inputs.push_back(&input);
  }
  std::vector<std::string> names;
  for (const NamedTensor& each : set.tensors) names.push_back(each.name);
  const auto names_an_input = [&](const std::string& name) {
    return std::ranges::any_of(inputs, [&](const InputSpec* input) { return belongs_to(name, *input); });
  };
  const bool by_position = std::ranges::none_of(names, names_an_input);
  const auto is_required = [](const InputSpec* input) { return !input->default_value && !input->is_optional; };
  const bool covers_all = set.tensors.size() == inputs.size();
  // Several arrays with names of their own could be in any order.
  const auto is_anonymous = [](const std::string& name) {
    return name.empty() || name.starts_with("arr_") || name.starts_with("input_");
  };
  const bool is_ordered = by_position && (names.size() == 1 || std::ranges::all_of(names, is_anonymous)) &&
                          (covers_all || std::ssize(names) == std::ranges::count_if(inputs, is_required));
  return about_file(set.origin, [&] {
    Sample sample{.origin = set.origin, .portion = set.portion};
    size_t next = 0;
    for (const InputSpec* input : inputs) {
      const std::string& name = name_in_model(*input);
      const bool takes_next = is_ordered && (covers_all || is_required(input));
      const size_t found = takes_next ? next++ : std::ranges::find(names, name) - names.begin();
      const size_t fed_before = sample.feeds.size();
      if (!input->container.empty()) {
        for (const NamedTensor& part : parts_for(set, found, *input))
          sample.feeds.insert(fitted_part(part, name, profile));
      } else if (set.containers.contains(found)) {
        refuse("it has a sequence, a map or an optional for the input '{}', which is a tensor", name);
      } else if (found < names.size()) {
        sample.feeds[name] = fitted(set.tensors[found].tensor, *input);
      }
      if (sample.feeds.size() > fed_before || !is_required(input)) continue;
      refuse("it has no tensor for the input '{}'{}; it holds {}", name,
             input->container.empty() ? "" : text(", which takes arrays with names such as '{}'", input->name),
             std::ranges::contains(names, "") ? text("{} without names", names.size()) : join(names, ", "));
    }
    check_complete(sample.feeds, profile);
    return sample;
  });
}

}  // namespace onnxsmith
