#include <algorithm>

#include "base/error.h"
#include "inputs/synthetic_inputs.h"

namespace onnxsmith {
namespace {

Tensor fitted(const Tensor& tensor, const InputSpec& input) {
  const ElementType type = input.facts.type;
  const std::string wanted = to_string(declare_tensor(type, input.facts.shape));
  const auto fits = [](Dim dim, int64_t size) { return dim.constant().value_or(size) == size; };
  if (input.facts.shape && !std::ranges::equal(*input.facts.shape, tensor.dims(), fits)) {
    refuse("'{}' has the shape {}, but the model takes {}", input.name, dims_text(tensor.dims()), wanted);
  }
  if (const auto converted = in_element_type(tensor, type)) return *converted;
  refuse("'{}' holds {}, but the model takes {}", input.name, name_of(tensor.type()), wanted);
}

Tensor fitted(const Picture& picture, const InputSpec& input) {
  Ints dims;
  for (const Dim dim : input.facts.shape.value_or(Dims(4, Dim::unknown_size())))
    dims.push_back(dim.constant().value_or(-1));
  return picture.for_input(input.facts.type, dims);
}

}  // namespace

Sample bind_data_set(const DataSet& set, const InputProfile& profile) {
  const auto names_an_input = [&](const NamedTensor& each) {
    return std::ranges::contains(profile.inputs, each.name, &InputSpec::name);
  };
  const bool by_position = std::ranges::none_of(set.tensors, names_an_input);
  const auto required =
      std::ranges::count_if(profile.inputs, [](const InputSpec& input) { return !input.default_value; });
  const bool covers_defaults = set.tensors.size() == profile.inputs.size();
  std::vector<std::string> names;
  for (const NamedTensor& each : set.tensors) names.push_back(each.name);
  // Several arrays with names of their own could be in any order.
  const auto is_anonymous = [](const std::string& name) {
    return name.empty() || name.starts_with("arr_") || name.starts_with("input_");
  };
  const bool is_ordered = by_position && (names.size() == 1 || std::ranges::all_of(names, is_anonymous)) &&
                          (covers_defaults || std::ssize(names) == required);
  return about_file(set.origin, [&] {
    Sample sample{set.origin};
    auto next = set.tensors.begin();
    for (const InputSpec& input : profile.inputs) {
      const bool takes_next = is_ordered && (covers_defaults || !input.default_value);
      const auto found = takes_next ? next++ : std::ranges::find(set.tensors, input.name, &NamedTensor::name);
      if (found != set.tensors.end()) {
        const auto picture = set.pictures.find(found - set.tensors.begin());
        sample.feeds[input.name] =
            picture == set.pictures.end() ? fitted(found->tensor, input) : fitted(picture->second, input);
      } else if (!input.default_value) {
        refuse("it has no tensor for the input '{}'; it holds {}", input.name,
               std::ranges::contains(names, "") ? text("{} without names", names.size()) : join(names, ", "));
      }
    }
    return sample;
  });
}

}  // namespace onnxsmith
