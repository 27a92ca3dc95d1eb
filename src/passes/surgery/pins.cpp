#include "passes/surgery/pins.h"

#include <algorithm>
#include <map>
#include <set>

#include "algebra/size_names.h"
#include "base/error.h"

namespace onnxsmith {
namespace {

using NamedSizes = std::map<std::string, int64_t>;

void remember(NamedSizes& sizes, const std::string& name, int64_t size) {
  if (const auto [entry, is_new] = sizes.emplace(name, size); !is_new && entry->second != size) {
    refuse("the size '{}' is pinned to both {} and {}", name, entry->second, size);
  }
}

/// "batch" stands for "batch#2" too, as the inputs of a cut model may call it.
NamedSizes::const_iterator pin_of(const DeclaredDim& dim, const NamedSizes& named) {
  const auto exact = named.find(dim.name);
  return exact != named.end() ? exact : named.find(std::string(plain_name(dim.name)));
}

Value& find_input(const Graph& graph, const std::string& name, const std::string& typed) {
  std::vector<std::string> required;
  for (Value* input : graph.inputs()) {
    if (input->name == name) return *input;
    if (!input->initializer) required.push_back(input->name);
  }
  if (name.empty() && required.size() == 1) return find_input(graph, required[0], typed);
  if (name.empty())
    refuse("--shape {}: name the input, as in NAME=1x3x224x224; the inputs are {}", typed, join(required, ", "));
  refuse("--shape {}: the model has no input '{}'{}", typed, name, suggestion(name, required));
}

/// Empty elements leave an axis as it is.
std::vector<std::optional<int64_t>> parse_sizes(std::string_view list, const std::string& typed) {
  list = trim(list);
  if (list.size() >= 2 && (list.front() == '[' || list.front() == '(')) list = list.substr(1, list.size() - 2);
  std::vector<std::optional<int64_t>> sizes;
  constexpr std::string_view times_sign = "\u00d7";
  std::string plain(list);
  for (size_t at = 0; (at = plain.find(times_sign, at)) != std::string::npos;)
    plain.replace(at, times_sign.size(), "x");
  for (const std::string& part : list.empty() ? std::vector<std::string>{} : split(plain, "xX,")) {
    const auto size = parse_integer(part);
    if (trim(part) != "?" && size.value_or(-2) < -1)
      refuse("--shape {}: '{}' is not a size; write sizes like 1x3x224x224", typed, part);
    sizes.push_back(size == -1 ? std::nullopt : size);
  }
  return sizes;
}

/// Those of the inputs that have a `--shape`; empty for a `?`.
using PinnedAxes = std::map<DeclaredDim*, std::optional<int64_t>>;

/// Other inputs follow a pinned axis by its name, as a mask does its tokens, unless that name has two sizes.
void spread_by_name(const PinnedAxes& pinned, NamedSizes& named) {
  std::map<std::string, std::set<int64_t>> sizes;
  for (const auto& [dim, size] : pinned) {
    if (size && names_a_size(dim->name)) sizes[std::string(plain_name(dim->name))].insert(*size);
  }
  for (const auto& [name, all] : sizes) {
    if (all.size() == 1) named.emplace(name, *all.begin());
  }
}

void pin_shape(const Graph& graph, const std::string& typed, NamedSizes& named, PinnedAxes& pinned) {
  const size_t equals = typed.find_last_of("=:");  // onnxsim and onnxslim write a colon
  const bool has_name = equals != std::string::npos;
  Value& input = find_input(graph, has_name ? std::string(trim(typed.substr(0, equals))) : "", typed);
  const auto sizes = parse_sizes(has_name ? typed.substr(equals + 1) : typed, typed);
  if (!input.declaration || !input.declaration->type || !input.declaration->type->is_tensor) {
    refuse("--shape {}: '{}' is not a tensor", typed, input.name);
  }
  DeclaredType& type = *input.declaration->type;
  const std::string declared = to_string(type);
  if (!type.shape) type.shape.emplace(sizes.size());
  if (type.shape->size() != sizes.size())
    refuse("--shape {}: '{}' is {}, which has {} axes", typed, input.name, declared, type.shape->size());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    DeclaredDim& dim = (*type.shape)[axis];
    std::optional<int64_t>& earlier = pinned[&dim];
    if (!sizes[axis]) continue;
    if (dim.size.value_or(-1) >= 0 && dim.size != sizes[axis]) {
      refuse("--shape {}: '{}' is {}; axis {} was fixed on export and cannot change", typed, input.name, declared,
             axis);
    }
    if (const auto known = pin_of(dim, named); known != named.end()) remember(named, known->first, *sizes[axis]);
    if (earlier && earlier != sizes[axis])
      refuse("axis {} of '{}' is pinned to both {} and {}", axis, input.name, *earlier, *sizes[axis]);
    earlier = sizes[axis];
  }
}

template <class Visit>
void for_each_input_dim(const Graph& graph, Visit visit) {
  for (Value* input : graph.inputs()) {
    if (input->declaration && input->declaration->type && input->declaration->type->shape) {
      std::ranges::for_each(*input->declaration->type->shape, visit);
    }
  }
}

struct NamedList {
  std::string typed;
  std::string name;
  Ints sizes;
};

/// In "a=1,b=2,3", a number after a comma belongs to the name before it.
std::vector<NamedList> parse_dims(const std::vector<std::string>& typed) {
  std::vector<NamedList> all;
  for (const std::string& list : typed) {
    const size_t first = all.size();
    for (const std::string& word : split(list, ",")) {
      const size_t equals = word.rfind('=');
      if (equals != std::string::npos)
        all.push_back({word, std::string(trim(std::string_view(word).substr(0, equals)))});
      const auto size = parse_integer(word.substr(equals + 1));
      if (all.size() == first || size.value_or(-1) < 0) refuse("--dim {}: write a name and a size, like batch=1", list);
      all.back().sizes.push_back(*size);
    }
  }
  for (NamedList& list : all) {
    if (std::ranges::min(list.sizes) == std::ranges::max(list.sizes)) list.sizes.resize(1);
  }
  return all;
}

}  // namespace

SizeSets size_sets_of(const Pins& pins) {
  SizeSets sets;
  for (const auto& [typed, name, sizes] : parse_dims(pins.dims)) {
    if (sizes.size() == 1) continue;
    if (!sets.empty() && sets.size() != sizes.size())
      refuse(
          "--dim: '{}' has {} sizes and '{}' has {}; lists are paired in order, so repeat sizes to make them equally "
          "long",
          sets[0].begin()->first, sets.size(), name, sizes.size());
    sets.resize(sizes.size());
    for (size_t i = 0; i < sets.size(); ++i) sets[i][name] = sizes[i];
  }
  return sets;
}

void pin_sizes(Model& model, const Pins& pins) {
  std::vector<std::string> known;
  for_each_input_dim(*model.graph, [&](const DeclaredDim& dim) {
    for (const std::string& name : {std::string(plain_name(dim.name)), dim.name}) {
      if (names_a_size(name) && !std::ranges::contains(known, name)) known.push_back(name);
    }
  });
  NamedSizes named;
  const auto lists = parse_dims(pins.dims);
  for (const auto& [typed, name, sizes] : lists) {
    if (known.empty()) refuse("--dim {}: the model's inputs have no named sizes; use --shape", typed);
    if (!std::ranges::contains(known, name))
      refuse("--dim {}: no input has a size named '{}'{}", typed, name, suggestion(name, known));
    if (sizes.size() == 1) remember(named, name, sizes[0]);
  }
  PinnedAxes pinned;
  for (const std::string& typed : pins.shapes) pin_shape(*model.graph, typed, named, pinned);
  for (const auto& [typed, name, sizes] : lists) {
    if (sizes.size() == 1) continue;
    if (!pins.takes_sets) refuse("--dim {}: this command takes one size for a name", name);
    const auto has_name = [&](const auto& each) { return each.second && each.first->name == name; };
    if (named.contains(name) || std::ranges::any_of(pinned, has_name) ||
        std::ranges::count(lists, name, &NamedList::name) > 1)
      refuse("the size '{}' is given twice; list all its values after one --dim", name);
    if (std::ranges::contains(sizes, 0)) refuse("--dim {}: several sizes must all be above 0", name);
  }
  NamedSizes following = named;
  spread_by_name(pinned, following);
  for_each_input_dim(*model.graph, [&](DeclaredDim& dim) {
    const NamedSizes& sizes = pinned.contains(&dim) ? named : following;
    if (const auto pin = pin_of(dim, sizes); pin != sizes.end()) dim.size = pin->second;
  });
  for (const auto& [dim, size] : pinned) {
    if (size) dim->size = size;
  }
}

}  // namespace onnxsmith
