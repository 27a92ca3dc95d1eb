// What `edit` does to inputs before inference sees them.

#include <algorithm>

#include "analysis/assumptions.h"
#include "analysis/views.h"
#include "io/data_sets.h"
#include "io/metadata.h"
#include "passes/surgery/assignment.h"
#include "passes/surgery/interface.h"

namespace onnxsmith {
namespace {

Value& tensor_input(const Graph& graph, std::string name, const InterfaceEdits& edits, std::string_view flag) {
  std::vector<std::string> names;
  for (const Value* input : graph.inputs()) names.push_back(input->name);
  for (const auto& [old, fresh] : parse_assignments(edits.renames, "--rename", "OLD=NEW")) {
    if (name == fresh && !std::ranges::contains(names, name)) name = old;
  }
  const auto found = std::ranges::find(graph.inputs(), name, &Value::name);
  if (found == graph.inputs().end()) refuse("{}: the model has no input '{}'{}", flag, name, suggestion(name, names));
  const auto& declaration = (*found)->declaration;
  if (!declaration || !declaration->type || !declaration->type->is_tensor)
    refuse("{}: '{}' is not a tensor", flag, name);
  return **found;
}

/// The declared sizes, with one that is open taken from the count.
Ints sizes_for(const DeclaredType& type, int64_t count, bool is_list) {
  if (!type.shape) return is_list ? Ints{count} : Ints{};
  Ints sizes;
  for (const DeclaredDim& dim : *type.shape) sizes.push_back(std::max<int64_t>(dim.size.value_or(-1), -1));
  const auto open = std::ranges::find(sizes, -1);
  if (open == sizes.end()) return sizes;
  if (!is_list || std::ranges::count(sizes, -1) > 1)
    refuse("the input is {}; pin its sizes with --shape or --dim, or give a .npy file", to_string(type));
  *open = 1;
  *open = count / std::max<int64_t>(element_count(sizes).value_or(1), 1);
  return sizes;
}

Tensor typed_numbers(const std::string& typed, const DeclaredType& type) {
  constexpr int64_t most_filled = int64_t{1} << 26U;
  std::string list = typed;
  const bool is_list = std::erase_if(list, [](char c) { return c == '[' || c == ']'; }) > 0 || list.contains(',');
  std::vector<double> reals;
  Ints integers;
  for (const std::string& part : trim(list).empty() ? std::vector<std::string>{} : split(list, ",")) {
    std::string word(trim(part));
    if (word == "true" || word == "True") word = "1";
    if (word == "false" || word == "False") word = "0";
    const auto integer = parse_integer(word);
    const auto real = parse_real(word);
    if (!real) refuse("'{}' is neither a number nor a .npy or .pb file", word);
    if (!is_float(type.element) && (!integer || !can_hold(type.element, *integer)))
      refuse("the input holds {}, and {} is none", name_of(type.element), word);
    reals.push_back(*real);
    integers.push_back(integer.value_or(0));
  }
  const Ints sizes = sizes_for(type, std::ssize(reals), is_list);
  const int64_t count = element_count(sizes).value_or(INT64_MAX);
  if (count > most_filled || (reals.size() != 1 && std::ssize(reals) != count))
    refuse("the input is {}, which {} numbers do not fill", to_string(type), reals.size());
  if (reals.size() == 1) {
    reals.assign(count, double{reals[0]});
    integers.assign(count, int64_t{integers[0]});
  }
  return is_float(type.element) ? Tensor::from_doubles(type.element, sizes, reals)
                                : Tensor::from_integers(type.element, sizes, integers);
}

Tensor frozen_value(const std::string& typed, const DeclaredType& type) {
  if (typed.ends_with(".npy") || typed.ends_with(".pb")) {
    const Tensor stored = read_data_sets(typed).at(0).tensors.at(0).tensor;
    const auto fitted = in_element_type(stored, type.element);
    if (!fitted) refuse("the file holds {}, but the input is {}", name_of(stored.type()), to_string(type));
    return *fitted;
  }
  if (!is_numeric(type.element)) refuse("the input holds {}; give a .pb file", name_of(type.element));
  return typed_numbers(typed, type);
}

Tensor freeze(Model& model, Value& input, const std::string& typed) {
  Graph& graph = *model.graph;
  try {
    const Tensor tensor = frozen_value(typed, *input.declaration->type);
    // Other inputs that share a size with this one now have it fixed.
    pin_sizes(model, {{input.name + "=" + (tensor.rank() == 0 ? "" : dims_text(tensor.dims()))}});
    input.replace_uses_with(graph.add_constant(tensor, input.name));
    graph.remove_input(&input);
    return tensor;
  } catch (const InputError& error) {
    refuse("--freeze {}={}: {}", input.name, typed, error.what());
  }
}

bool takes_any_index_type(Use use) {
  const bool is_gather = use.node->is("Gather") || use.node->is("GatherElements");
  return only_measures(*use.node) || (is_gather && use.index == 1);
}

/// Casts the input for the nodes that need its old type.
void retype_input(Value& input, ElementType type) {
  ElementType& declared = input.declaration->type->element;
  if (declared == type) return;
  if (input.initializer) {
    const auto fitted = in_element_type(input.initializer->tensor, type);
    if (!fitted) refuse("the default value of '{}' does not fit {}", input.name, name_of(type));
    input.initializer->tensor = *fitted;
  }
  const bool is_index = type == ElementType::Int32 || type == ElementType::Int64;
  std::vector<Use> uses(input.uses().begin(), input.uses().end());
  std::erase_if(uses, [&](Use use) { return is_index && takes_any_index_type(use); });
  if (!uses.empty()) {
    Node& cast = input.graph().insert(*input.graph().begin(), "Cast", {&input});
    cast.attributes = {Attribute::of_int("to", static_cast<int64_t>(declared))};
    cast.output()->name = text("{}_as_{}", input.name, name_of(declared));
    for (const Use use : uses) use.node->set_input(use.index, cast.output());
  }
  declared = type;
}

}  // namespace

void narrow_inputs(Graph& graph) {
  for (Value* input : graph.inputs()) {
    const bool is_long =
        input->declaration && input->declaration->type && input->declaration->type->element == ElementType::Int64;
    if (is_long && !input->is_output()) retype_input(*input, ElementType::Int32);
  }
}

std::map<std::string, Tensor> edit_inputs(Model& model, const InterfaceEdits& edits) {
  std::map<std::string, Tensor> frozen;
  // An entry that is about to go is not obeyed, and may be damaged.
  if (std::ranges::contains(edits.removed_metadata, assumptions_key) && metadata_of(model).contains(assumptions_key))
    set_metadata(model, assumptions_key, R"({"version": 1})");
  pin_sizes(model, edits.pins);
  for (const auto& [name, value] :
       parse_assignments(edits.frozen_inputs, "--freeze", "NAME=1,2,3 or NAME=a.npy", false)) {
    Value& input = tensor_input(*model.graph, name, edits, "--freeze");
    frozen[input.name] = freeze(model, input, value);
  }
  for (const auto& [name, value] : parse_assignments(edits.input_types, "--input-type", "input_ids=int32")) {
    Value& input = tensor_input(*model.graph, name, edits, "--input-type");
    const auto type = element_type_named(value);
    if (!type || !is_numeric(*type))
      refuse("--input-type: '{}' is not a type of numbers{}", value,
             suggestion(value, {"float", "float16", "bfloat16", "double", "int64", "int32", "int16", "int8", "uint8",
                                "bool"}));
    if (!is_numeric(input.declaration->type->element))
      refuse("--input-type: '{}' holds {}, which cannot be cast", name, name_of(input.declaration->type->element));
    if (std::ranges::contains(model.graph->ports, input.name, &Port::name))
      refuse("--input-type: '{}' is an output too, and one name has one type", name);
    retype_input(input, *type);
  }
  return frozen;
}

}  // namespace onnxsmith
