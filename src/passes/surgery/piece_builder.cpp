#include "passes/surgery/piece_builder.h"

#include <algorithm>
#include <ranges>

#include "analysis/views.h"
#include "base/error.h"
#include "io/onnx_decoder.h"
#include "ir/copy.h"
#include "ir/names.h"
#include "rewrite/bookmark.h"
#include "rewrite/builder.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {
namespace {

class PieceBuilder {
 public:
  PieceBuilder(const Model& whole, const PiecePlan& plan) : whole_(whole), plan_(plan), piece_{empty_like(whole)} {}

  Piece build() {
    find_needed();
    for (Value* input : given_) add_input(input);
    copy_nodes(*plan_.graph);
    for (const Crossing& output : plan_.outputs) add_output(output);
    for (Value* input : Values(graph().inputs())) {
      if (!sources_.at(input).is_shape || !input->uses().empty()) {
        piece_.inputs.push_back(sources_.at(input));
      } else {
        graph().remove_input(input);
      }
    }
    graph().drop_unused_constants();
    copy_called_functions(whole_, piece_.model);
    assign_names(piece_.model);
    piece_.outputs = plan_.outputs;
    return std::move(piece_);
  }

 private:
  Graph& graph() const { return *piece_.model.graph; }

  bool is_given(const Value* value) const {
    return value->is_input() || std::ranges::contains(plan_.inputs, value) || plan_.is_given(value);
  }

  /// A node that only measures does not make its operand needed.
  void find_needed() {
    Values pending;
    for (const auto& [value, is_shape] : plan_.outputs) pending.push_back(value);
    ValueSet seen(plan_.inputs.begin(), plan_.inputs.end());
    Values others;
    while (!pending.empty()) {
      Value* value = pending.back();
      pending.pop_back();
      if (!seen.insert(value).second) continue;
      if (is_given(value)) {
        others.push_back(value);
      } else if (const Node* node = value->producer(); node && nodes_.insert(node).second) {
        const bool skips_operand = only_measures(*node) && is_given(node->input(0)) &&
                                   !(plan_.measures_inputs && node->input(0)->is_input()) &&
                                   whole_.opset() >= Builder::oldest_opset;
        if (!skips_operand) pending.append_range(dependencies(*node));
      }
    }
    // The model's own inputs keep their order, and come last.
    const Values& own = whole_.graph->inputs();
    std::ranges::reverse(others);
    std::ranges::stable_sort(others, {}, [&](const Value* value) {
      return std::ranges::contains(own, value) ? std::ranges::find(own, value) - own.begin() : -1;
    });
    given_ = plan_.inputs;
    given_.append_range(others);
  }

  void add_input(Value* source) {
    Value* input = copier_.values[source] = graph().add_input(source->name);
    input->facts = source->facts;
    input->declaration = declaration_at_edge(*source);
    sources_[input] = {source};
    if (source->is_input() && source->initializer)
      graph().add_initializer(input)->initializer = std::make_unique<NamedTensor>(*source->initializer);
  }

  Value* shape_input(Value* source) {
    Value*& input = shape_inputs_[source];
    if (input != nullptr) return input;
    input = graph().add_input(shape_name(*source));
    input->facts = {ElementType::Int64, Dims{source->rank() < 0 ? Dim::unknown_size() : source->rank()},
                    source->facts.shape};
    input->declaration = {declare_tensor(ElementType::Int64, input->facts.shape)};
    sources_[input] = {source, true};
    return input;
  }

  std::string shape_name(const Value& value) {
    if (taken_names_.empty()) {
      for_each_graph(*whole_.graph, [&](const Graph& each) {
        Values values = each.inputs();
        values.append_range(each.initializers());
        for (const Node& node : each) values.append_range(node.outputs());
        for (const Value* other : values) taken_names_.insert(other ? other->name : "");
      });
    }
    std::string name = value.name + "_shape";
    while (taken_names_.contains(name)) name += '_';
    return name;
  }

  Value* copy_of(Value* source) {
    if (!copier_.values.contains(source)) {
      ensure(source->initializer || source->sparse_initializer, "a piece reads a value that it does not have");
      Value* copy = copier_.values[source] = graph().add_initializer();
      copy->name = source->name;
      copy->facts = source->facts;
      if (source->initializer) copy->initializer = std::make_unique<NamedTensor>(*source->initializer);
      if (source->sparse_initializer)
        copy->sparse_initializer = std::make_unique<SparseTensor>(*source->sparse_initializer);
    }
    return copier_.values[source];
  }

  void copy_nodes(const Graph& source) {
    if (source.owner()) copy_nodes(source.owner()->graph());
    for (const Node& node : source) {
      if (!nodes_.contains(&node)) continue;
      if (only_measures(node) && is_given(node.input(0)) && !copier_.values.contains(node.input(0))) {
        copier_.values[node.output()] = measure_absent(node);
        continue;
      }
      for (Value* input : dependencies(node)) copy_of(input);
      // A node with several outputs may make one again that the piece is given.
      const auto given = node.outputs() |
                         std::views::transform([&](Value* output) { return copier_.translate(output); }) |
                         std::ranges::to<Values>();
      const Node& copy = copier_.copy_node(node, graph().sink());
      for (size_t i = 0; i < given.size(); ++i) {
        if (given[i] != node.output(i)) copier_.values[node.output(i)] = given[i];
        if (given[i] != nullptr) copy.output(i)->facts = node.output(i)->facts;
      }
    }
  }

  /// Emits at the end of the piece; what a failed attempt has emitted is removed.
  Value* attempt(const std::function<Value*()>& emit) {
    Value* result = nullptr;
    rewriter_.move_to(graph().sink());
    std::optional<Bookmark> keeper;
    rewriter_.edit("cut", Exactness::Exact, graph().sink(), [&] {
      if (result = emit(); result != nullptr) keeper.emplace(graph(), Values{result});
      return result != nullptr;
    });
    if (keeper) keeper->release();
    return result;
  }

  /// The shape of a tensor that the piece does not have: from the tensors that it has, else from the shapes of the
  /// model's inputs, else as an input of its own.
  Value* shape_of_absent(Value* source) {
    Value*& shape = shapes_[source];
    if (shape != nullptr) return shape;
    LayoutEmitter emitter(rewriter_, {});
    const auto emit = [&] { return source->facts.shape ? emitter.sizes(*source->facts.shape) : nullptr; };
    shape = attempt(emit);
    if (!shape && !source->is_input() && !source->graph().owner()) {
      for (Value* input : whole_.graph->inputs()) {
        if (input->facts.shape) emitter.size_vectors.push_back(shape_input(input));
      }
      shape = attempt(emit);
    }
    if (!shape) shape = shape_input(source);
    return shape;
  }

  Value* measure_absent(const Node& node) {
    Value* shape = shape_of_absent(node.input(0));
    if (node.is("Shape") && node.attributes.empty()) return shape;
    const Builder build(rewriter_);
    return attempt([&] {
      if (node.is("Size")) return build("ReduceProd", {shape}, {Attribute::of_int("keepdims", 0)});
      return build.slice(shape, 0, node.int_or("start", 0), node.int_or("end", INT64_MAX));
    });
  }

  void add_output(const Crossing& output) {
    Value* value = copy_of(output.value);
    if (output.is_shape) {
      const Dim rank = output.value->rank() < 0 ? Dim::unknown_size() : output.value->rank();
      graph().add_output(graph().append("Shape", {value}).output(),
                         {shape_name(*output.value), {declare_tensor(ElementType::Int64, Dims{rank})}});
      return;
    }
    const auto& ports = whole_.graph->ports;
    const auto port = std::ranges::find(ports, output.value->name, &Port::name);
    const bool is_declared = port != ports.end() && port->declaration.type && !output.value->graph().owner();
    if (!value->is_input()) value->declaration.reset();
    graph().add_output(value, is_declared ? *port : Port{output.value->name, declaration_at_edge(*output.value)});
  }

  const Model& whole_;
  const PiecePlan& plan_;
  Piece piece_;
  // Made while the piece is empty, so that its values can keep the facts, and the symbols, that they have in the whole.
  Inference inference_{piece_.model};
  Rewriter rewriter_{piece_.model, inference_};
  GraphCopier copier_;
  NodeSet nodes_;
  Values given_;
  std::unordered_map<const Value*, Crossing> sources_;
  std::unordered_map<const Value*, Value*> shape_inputs_;
  std::unordered_map<const Value*, Value*> shapes_;
  std::unordered_set<std::string> taken_names_;
};

}  // namespace

Piece build_piece(const Model& whole, const PiecePlan& plan) { return PieceBuilder(whole, plan).build(); }

Declaration declaration_at_edge(const Value& value) {
  constexpr size_t longest_formula = 60;
  const auto stated = value.declaration ? value.declaration->type : std::nullopt;
  if (stated && value.is_input() && !value.graph().owner()) return *value.declaration;
  if (!value.facts.other_type.empty()) return {decode_type(value.facts.other_type)};
  if (!is_known(value.type()))
    refuse("the type of '{}' is not known, since it comes from an operator that onnxsmith does not know", value.name);
  DeclaredType type = declare_tensor(value.type(), value.facts.shape);
  if (!type.shape && stated && stated->shape) type.shape.emplace(stated->shape->size());
  for (int64_t axis = 0; axis < value.rank(); ++axis) {
    const Dim dim = (*value.facts.shape)[axis];
    const std::string formula = dim.to_string();
    if (!dim.is_constant() && dim.depends_only_on_inputs() && (*type.shape)[axis].name.empty() &&
        !formula.contains('?') && formula.size() <= longest_formula)
      (*type.shape)[axis].name = formula;
  }
  return {type};
}

}  // namespace onnxsmith
