#include "rewrite/rule_file/replacement.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "ops/schema.h"
#include "rewrite/emit_layout.h"
#include "rewrite/match.h"

namespace onnxsmith::rule_file {
namespace {

Attribute::Type natural_type(const Datum& datum) {
  using enum Attribute::Type;
  if (datum.as<onnxsmith::Tensor>()) return Tensor;
  const List elements = elements_of(datum);
  const bool is_list = contents_of(datum).as<List>() != nullptr;
  if (std::ranges::any_of(elements, &Datum::as<std::string>)) return is_list ? Strings : String;
  if (std::ranges::any_of(elements, &Datum::as<double>)) return is_list ? Floats : Float;
  return is_list ? Ints : Int;
}

class Emitter {
 public:
  Emitter(Bindings bindings, const Values& known, Rewriter& rewriter)
      : bindings_(std::move(bindings)), known_(known), rewriter_(rewriter) {}

  void emit(const Statement& statement) {
    List data;
    for (const Expression& operand : statement.operands) data.push_back(evaluate(operand, bindings_));
    Values inputs;
    for (size_t i = 0; i < data.size(); ++i) inputs.push_back(value_of(data[i], type_beside(statement.kind, i, data)));
    while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
    Attributes attributes;
    for (const auto& setting : statement.attributes) {
      const Datum datum = evaluate(setting.value, bindings_);
      if (!datum.as<std::monostate>()) attributes.push_back(attribute_of(statement.kind, setting, datum));
    }
    check(statement, inputs, attributes);
    const Node& node = rewriter_.emit_node(statement.kind, inputs, attributes, statement.outputs.size());
    for (size_t i = 0; i < statement.outputs.size(); ++i) bindings_[statement.outputs[i]] = node.output(i);
  }

  Value* result(const Expression& expression, ElementType type) {
    return value_of(evaluate(expression, bindings_), type);
  }

 private:
  const Opsets& opsets() const { return rewriter_.model().opsets; }

  /// A number takes the type of the tensor that it is combined with.
  ElementType type_beside(const std::string& kind, size_t index, const List& operands) const {
    for (const size_t other : inputs_of_same_type(kind, index, operands.size(), opsets())) {
      if (const auto* value = operands[other].as<Value*>()) return (*value)->type();
    }
    return ElementType::Unknown;
  }

  Value* value_of(const Datum& datum, ElementType type) {
    if (datum.as<std::monostate>()) return nullptr;
    if (datum.as<Value*>()) return *datum.as<Value*>();
    if (datum.as<Tensor>()) return rewriter_.constant(*datum.as<Tensor>());
    const List elements = elements_of(datum);
    const Ints dims = datum.as<List>() ? Ints{std::ssize(elements)} : Ints{};
    const bool is_whole = std::ranges::all_of(elements, &Datum::as<Dim>);
    if (!is_numeric(type)) type = is_whole ? ElementType::Int64 : ElementType::Float;
    Dims sizes;
    for (const Datum& each : is_whole ? elements : List{}) sizes.push_back(*each.as<Dim>());
    if (!constants(sizes)) {
      Value* computed = LayoutEmitter(rewriter_, known_).sizes(sizes);
      if (computed == nullptr)
        throw Declined(text("{} cannot be worked out from the pattern's inputs", to_string(datum)));
      return emit_cast(rewriter_, emit_reshape(rewriter_, computed, dims), type);
    }
    if (is_float(type))
      return rewriter_.constant(
          Tensor::from_doubles(type, dims, elements | std::views::transform(real_of) | std::ranges::to<std::vector>()));
    return rewriter_.constant(
        Tensor::from_integers(type, dims, elements | std::views::transform(integer_of) | std::ranges::to<Ints>()));
  }

  Attribute attribute_of(const std::string& kind, const Statement::Setting& setting, const Datum& datum) {
    using enum Attribute::Type;
    const auto formal = formal_attribute(kind, setting.name, opsets());
    Attribute attribute{setting.name, formal ? formal->type : setting.type};
    if (attribute.type == Undefined) attribute.type = natural_type(datum);
    if (attribute.type == Tensor) {
      const Value* value = value_of(datum, ElementType::Unknown);
      if (!value->constant()) throw Declined(text("{} must be a constant", setting.name));
      return Attribute::of_tensor(setting.name, *value->constant());
    }
    const bool is_list = attribute.type == Ints || attribute.type == Floats || attribute.type == Strings;
    for (const Datum& each : is_list ? elements_of(datum) : List{datum}) {
      if (attribute.type == Int || attribute.type == Ints) {
        attribute.ints.push_back(integer_of(each));
      } else if (attribute.type == Float || attribute.type == Floats) {
        attribute.floats.push_back(static_cast<float>(real_of(each)));
      } else if (each.as<std::string>()) {
        attribute.strings.push_back(*each.as<std::string>());
      } else {
        throw Declined(text("{} cannot be {}", setting.name, to_string(each)));
      }
    }
    return attribute;
  }

  /// Inference relies on nodes being well formed.
  void check(const Statement& statement, const Values& inputs, const Attributes& attributes) const {
    Graph scratch;
    Values stand_ins;
    for (const Value* input : inputs) stand_ins.push_back(input ? scratch.add_input("") : nullptr);
    Node& node = scratch.append(statement.kind, stand_ins, statement.outputs.size());
    node.attributes = attributes;
    std::string violation = node_violation(node, opsets());
    if (domain_of(node.kind()).empty() && !since_version(node.kind(), opsets()) && !is_runtime_operator(node.kind()))
      violation = "does not exist yet; see --opset";
    if (!violation.empty())
      throw Declined(text("in opset {}, {} {}", opsets().version(), op_type_of(node.kind()), violation));
  }

  Bindings bindings_;
  const Values& known_;
  Rewriter& rewriter_;
};

}  // namespace

Values emit_replacement(const RuleText& rule, Bindings bindings, const Values& known, Rewriter& rewriter) {
  std::vector<ElementType> types;
  for (const Parameter& output : rule.outputs) types.push_back((*bindings.at(output.name).as<Value*>())->type());
  Emitter emitter(std::move(bindings), known, rewriter);
  for (const Statement& statement : rule.replacement) {
    try {
      emitter.emit(statement);
    } catch (const Declined& declined) {
      throw Declined(text("line {}: {}", statement.position.line, declined.what()));
    }
  }
  Values results;
  for (size_t i = 0; i < types.size(); ++i) results.push_back(emitter.result(rule.results[i], types[i]));
  if (std::ranges::contains(results, nullptr)) throw Declined("an output of the replacement is absent");
  return results;
}

}  // namespace onnxsmith::rule_file
