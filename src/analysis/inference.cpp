#include "analysis/inference.h"

#include <algorithm>
#include <set>

#include "algebra/size_names.h"
#include "base/text.h"
#include "io/onnx_encoder.h"
#include "ops/schema.h"
#include "ops/shape_rules.h"
#include "ops/type_constraints.h"

namespace onnxsmith {
namespace {

const DeclaredType* declared_type(const Value& value) {
  if (value.declaration && value.declaration->type) return &*value.declaration->type;
  for (const Use use : value.uses()) {
    const Graph& graph = use.node->graph();
    if (use.node == &use.node->graph().sink() && graph.ports[use.index].declaration.type) {
      return &*graph.ports[use.index].declaration.type;
    }
  }
  return nullptr;
}

/// Stated sizes go stale when people edit a model, so only the type and the rank are believed.
Facts hinted_facts(const Value& value) {
  const DeclaredType* type = declared_type(value);
  if (type == nullptr) return {};
  if (!type->is_tensor) return {.other_type = encode_type(*type)};
  Facts facts{type->element};
  if (type->shape) std::generate_n(std::back_inserter(facts.shape.emplace()), type->shape->size(), Dim::unknown_size);
  return facts;
}

Facts common_facts(const Facts& a, const Facts& b) {
  if (a == b) return a;
  Facts common{a.type == b.type ? a.type : ElementType::Unknown};
  if (a.other_type == b.other_type) common.other_type = a.other_type;
  if (!a.shape || a.rank() != b.rank()) return common;
  std::ranges::transform(*a.shape, *b.shape, std::back_inserter(common.shape.emplace()),
                         [](Dim x, Dim y) { return x == y ? x : Dim::unknown_size(); });
  return common;
}

/// Returns false for other operators.
bool infer_control_flow(ShapeContext& context) {
  const Node& node = context.node;
  const Graph* first = node.subgraph(node.is("If") ? "then_branch" : "body");
  const size_t skipped = node.is("Loop") ? 1 : 0;  // the condition
  if (!(node.is("If") || node.is("Loop") || node.is("Scan"))) return false;
  const Graph* second = node.is("If") ? node.subgraph("else_branch") : first;
  for (size_t i = 0; i < context.outputs.size(); ++i) {
    if (i + skipped >= std::min(first->outputs().size(), second->outputs().size())) return false;
    const Facts& facts = first->outputs()[i + skipped]->facts;
    context.outputs[i] = node.is("If") ? common_facts(facts, second->outputs()[i]->facts)
                                       : Facts{.type = facts.type, .other_type = facts.other_type};
  }
  return true;
}

bool is_new_unknown(Dim dim, const Node& node) {
  if (!dim.is_atom() || dim.depends_only_on_inputs() || dim.symbols() != Dims{dim}) return false;
  const auto holds = [&](const std::optional<Dims>& dims) { return dims && std::ranges::contains(*dims, dim); };
  return std::ranges::none_of(node.inputs(), [&](const Value* input) {
    return input && (holds(input->facts.shape) || holds(input->facts.contents));
  });
}

/// Inferring a node again must not forget what has since been learned about its unknowns.
void keep_old_unknowns(std::optional<Dims>& dims, const std::optional<Dims>& old, const Node& node) {
  if (!dims || !old || dims->size() != old->size()) return;
  for (size_t i = 0; i < dims->size(); ++i) {
    if ((*dims)[i] != (*old)[i] && is_new_unknown((*dims)[i], node)) (*dims)[i] = (*old)[i];
  }
}

/// Arithmetic on sizes stays in range, but hashing does not: that shows when ordinary sizes, or large numbers
/// from the data, are put in.
bool may_wrap_around(Dim element, ElementType type) {
  if (element.is_constant()) return !can_hold(type, *element.constant());
  if (element.is_atom()) return false;
  bool has_data = false;
  const auto example = element.evaluate([&](Dim symbol) {
    has_data = has_data || symbol.lowest() < 0;
    return symbol.lowest() < 0 ? int64_t{1} << 40U : 256;
  });
  return !example || !can_hold(type, *example) || (has_data && type != ElementType::Int64);
}

/// Keeps only contents that are sure to be exact, and names the elements of small integer vectors.
void settle_contents(Facts& facts) {
  constexpr int64_t most_named = 8;
  const bool is_index = facts.type == ElementType::Int64 || facts.type == ElementType::Int32;
  const auto sizes = is_index || facts.type == ElementType::Bool ? facts.static_shape() : std::nullopt;
  const int64_t count = sizes ? element_count(*sizes).value_or(INT64_MAX) : INT64_MAX;
  if (facts.contents && std::ssize(*facts.contents) != count) facts.contents.reset();
  if (!facts.contents && is_index && facts.rank() <= 1 && count <= most_named) {
    std::generate_n(std::back_inserter(facts.contents.emplace()), count, Dim::unknown_integer);
  }
  if (!facts.contents) return;
  for (Dim& element : *facts.contents) {
    if (may_wrap_around(element, facts.type)) element = Dim::unknown_integer();
  }
}

void change_facts(Value& value, Facts facts) {
  if (facts == value.facts) return;
  value.facts = std::move(facts);
  for (const Use use : value.uses()) use.node->needs_inference = true;
}

Facts resolved(Facts facts, const SizeRelations& relations) {
  for (auto* dims : {&facts.shape, &facts.contents}) {
    if (*dims) std::ranges::for_each(**dims, [&](Dim& dim) { dim = relations.resolve(dim); });
  }
  return facts;
}

/// Gives each open axis of the inputs a name of its own.
class SizeNames {
 public:
  explicit SizeNames(const Graph& graph) {
    for (const Value* input : graph.inputs()) {
      const DeclaredType* type = declared_type(*input);
      if (!type || !type->shape) continue;
      for (const DeclaredDim& dim : *type->shape) stated_.insert(dim.name);
    }
  }

  std::string next(const std::string& stated) {
    if (!names_a_size(stated)) return "";
    if (given_.insert(stated).second) return stated;
    const std::string plain(plain_name(stated));
    int& number = last_numbers_.try_emplace(plain, 1).first->second;
    while (stated_.contains(text("{}#{}", plain, ++number))) continue;
    return text("{}#{}", plain, number);
  }

 private:
  std::set<std::string> stated_;
  std::set<std::string> given_;
  std::map<std::string, int> last_numbers_;
};

/// Whether a runtime would take the value's sizes for others, by the names on the input that it is made from.
bool inherits_shared_name(const Value& value) {
  const auto is_model_input = [](const Value* input) { return input && input->is_input() && !input->graph().owner(); };
  return value.facts.shape && std::ranges::any_of(value.producer()->inputs(), is_model_input) &&
         std::ranges::any_of(*value.facts.shape, has_numbered_name);
}

/// The names of the model's outputs are the user's to choose.
void declare(std::optional<DeclaredType>& stated, const Facts& facts, bool keeps_names = false) {
  if (!is_known(facts.type) || (stated && !stated->is_tensor)) return;
  const DeclaredType proven = declare_tensor(facts.type, facts.shape);
  if (!stated) stated = proven;
  if (!proven.shape) return;
  if (!stated->shape || stated->shape->size() != proven.shape->size()) stated->shape = proven.shape;
  for (size_t i = 0; i < proven.shape->size(); ++i) {
    DeclaredDim& dim = (*stated->shape)[i];
    const DeclaredDim& exact = (*proven.shape)[i];
    // A fixed size that the facts show to follow an input is stale.
    const bool misleads = !keeps_names && has_numbered_name((*facts.shape)[i]);
    if (exact.size || misleads || (!exact.name.empty() && dim.name.empty())) dim = {exact.size, exact.name, dim.extras};
  }
}

}  // namespace

Inference::Inference(Model& model) : model_(model) {
  name_input_sizes();
  infer_graph(*model.graph);
  refresh_inputs();
}

void Inference::name_input_sizes() {
  SizeNames names(*model_.graph);
  for (Value* input : model_.graph->inputs()) {
    Facts& facts = input->facts = hinted_facts(*input);
    if (!facts.shape) continue;
    std::ranges::transform(*declared_type(*input)->shape, facts.shape->begin(), [&](const DeclaredDim& dim) {
      return dim.size.value_or(-1) >= 0 ? Dim(*dim.size) : Dim::input_size(names.next(dim.name));
    });
    settle_contents(facts);
    own_sizes_[input] = *facts.shape;
  }
}

Dims Inference::own_sizes(const Value& input) const {
  return own_sizes_.contains(&input) ? own_sizes_.at(&input) : Dims{};
}

/// The inputs show which namesakes are one in the graph at hand.
void Inference::refresh_inputs() {
  for (Value* input : model_.graph->inputs()) {
    if (!own_sizes_.contains(input)) continue;
    Facts facts = input->facts;
    facts.shape = own_sizes_.at(input);
    for (Dim& size : *facts.shape) {
      if (const Dim same = relations_.resolve(size); same.is_input_size()) size = same;
    }
    change_facts(*input, std::move(facts));
  }
}

void Inference::leave() {
  relations_.leave_subgraph();
  refresh_inputs();
}

void Inference::infer_graph(Graph& graph) {
  for (Value* value : graph.initializers()) {
    if (value->constant()) value->facts = facts_of(*value->constant());
    if (const auto& sparse = value->sparse_initializer; sparse && !value->is_input()) {
      value->facts = {sparse->values.tensor.type(), Dims(sparse->dims.begin(), sparse->dims.end())};
    }
  }
  for (Node& node : graph) {
    for (Graph* subgraph : node.subgraphs()) {
      enter(*subgraph);
      infer_graph(*subgraph);
      leave();
    }
    update(node);
  }
}

void Inference::enter(Graph& subgraph) {
  relations_.enter_subgraph(subgraph);
  refresh_inputs();
  const Node& owner = *subgraph.owner();
  for (size_t i = 0; i < subgraph.inputs().size(); ++i) {
    Value& input = *subgraph.inputs()[i];
    if (input.facts != Facts{}) continue;
    Facts facts = hinted_facts(input);
    // Carried values may change their shape from trip to trip, so they inherit only their type.
    const Value* initial = owner.is("Loop") || owner.is("Scan") ? owner.input(i) : nullptr;
    if (initial && facts == Facts{}) facts = {.type = initial->type(), .other_type = initial->facts.other_type};
    if (owner.is("Loop") && i >= 2) {
      const auto next = i - 1 < subgraph.ports.size() ? subgraph.ports[i - 1].declaration.type : std::nullopt;
      const bool keeps_rank =
          initial && initial->rank() == facts.rank() && next && next->shape && std::ssize(*next->shape) == facts.rank();
      if (!keeps_rank) facts.shape.reset();
    }
    change_facts(input, std::move(facts));
  }
}

void Inference::update(Node& node) {
  const auto is_untyped = [](const Facts& facts) { return !is_known(facts.type) && facts.other_type.empty(); };
  // What an unknown operator makes has the type that its readers require.
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    Value* input = node.input(i);
    if (input && input->producer() && is_untyped(input->facts))
      change_facts(*input, {required_type(node, i, false, model_.opsets), input->facts.shape});
  }
  node.needs_inference = false;
  const int64_t opset = model_.opset();
  const bool is_understood =
      !domain_of(node.kind()).empty() || (opset >= oldest_understood_opset && opset <= newest_opset());
  const ShapeRule rule = is_understood && !node.outputs().empty() ? find_shape_rule(node.kind()) : nullptr;
  ShapeContext context{node, relations_};
  context.outputs.resize(node.outputs().size(),
                         Facts{rule && node.input(0) ? node.input(0)->type() : ElementType::Unknown});
  if (rule) rule(context);
  bool is_inferred = rule != nullptr || (is_understood && infer_control_flow(context));
  if (!context.contradiction.empty()) {
    if (contradiction_.empty() && !relations_.in_subgraph())
      contradiction_ = text("the {} {}", node.describe(), context.contradiction);
    for (Facts& facts : context.outputs) facts = {facts.type};
  } else if (!node.outputs().empty() && (!is_inferred || (rule && !context.output().shape))) {
    is_inferred |= infer_with_libonnx(context, model_.opsets);
  }
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    Value* output = node.output(i);
    if (output == nullptr) continue;
    Facts& facts = context.outputs[i];
    if (!is_inferred) facts = hinted_facts(*output);
    if (is_untyped(facts)) facts.type = hinted_facts(*output).type;
    if (is_untyped(facts)) facts.type = required_type(node, i, true, model_.opsets);
    if (is_untyped(facts)) facts.type = output->type();
    settle(node, *output, std::move(facts));
  }
}

void Inference::settle(const Node& node, Value& output, Facts facts) {
  if (facts.shape && std::ranges::any_of(*facts.shape, [](Dim dim) { return dim.highest() < 0; })) facts = {facts.type};
  keep_old_unknowns(facts.shape, output.facts.shape, node);
  facts = resolved(std::move(facts), relations_);
  settle_contents(facts);
  keep_old_unknowns(facts.contents, output.facts.contents, node);
  if (facts.shape) std::ranges::for_each(*facts.shape, [&](Dim extent) { relations_.note_extent(extent); });
  change_facts(output, std::move(facts));
}

bool Inference::spread_equalities() {
  if (definitions_spread_ == relations_.definition_count()) return false;
  definitions_spread_ = relations_.definition_count();
  refresh_inputs();
  return spread_in(*model_.graph);
}

bool Inference::spread_in(Graph& graph) {
  bool changed = false;
  for (const Node& node : graph) {
    for (Graph* subgraph : node.subgraphs()) {
      enter(*subgraph);
      changed = spread_in(*subgraph) || changed;
      leave();
    }
    for (Value* output : node.outputs()) {
      if (output == nullptr) continue;
      Facts facts = resolved(output->facts, relations_);
      changed = changed || facts != output->facts;
      change_facts(*output, std::move(facts));
    }
  }
  return changed;
}

void declare_facts(Model& model) {
  for_each_graph(*model.graph, [](Graph& graph) {
    const auto refresh = [](const Values& values) {
      for (Value* value : values) {
        if (!value || value->is_input()) continue;
        if (!value->declaration && value->producer() && is_known(value->type()) && inherits_shared_name(*value))
          value->declaration.emplace();
        if (value->declaration) declare(value->declaration->type, value->facts);
      }
    };
    refresh(graph.initializers());
    for (const Node& node : graph) refresh(node.outputs());
    // A loop body's outputs must stay compatible with its inputs.
    if (graph.owner() && !graph.owner()->is("If")) return;
    for (size_t i = 0; i < graph.ports.size(); ++i)
      declare(graph.ports[i].declaration.type, graph.outputs()[i]->facts, !graph.owner());
  });
}

}  // namespace onnxsmith
