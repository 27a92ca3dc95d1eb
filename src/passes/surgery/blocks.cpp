#include "passes/surgery/blocks.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "ir/copy.h"
#include "passes/simplify/simplify.h"
#include "passes/surgery/scopes.h"
#include "rewrite/bookmark.h"

namespace onnxsmith {
namespace {

constexpr int64_t first_ir_with_functions = 8;

Model unit_like(const Model& whole) {
  Model unit = empty_like(whole);
  unit.ir_version = std::max(unit.ir_version, first_ir_with_functions);
  return unit;
}

/// Makes the block's graph: the call, with an input for each distinct operand.
Node& add_call(Block& block, const std::string& kind, const Values& operands, const Values& results) {
  Graph& graph = *block.unit.graph;
  Values inputs;
  for (Value* operand : operands) {
    if (operand && !std::ranges::contains(block.inputs, operand)) {
      block.inputs.push_back(operand);
      graph.add_input(operand->name);
    }
    inputs.push_back(operand ? graph.inputs()[std::ranges::find(block.inputs, operand) - block.inputs.begin()]
                             : nullptr);
  }
  Node& call = graph.append(kind, inputs, 0);
  for (Value* result : results) {
    Value* output = call.add_output(result != nullptr);
    if (output == nullptr) continue;
    block.outputs.push_back(result);
    graph.add_output(output, {output->name = result->name});
  }
  return call;
}

[[noreturn]] void refuse_function(const Model& model, const std::string& word) {
  std::vector<std::string> known;
  for (const Function* function : functions_called(model, *model.graph)) known.emplace_back(op_type_of(function->kind));
  refuse("--function: no function that the model calls has '{}' in its name{}", word,
         known.empty() ? "; it has no functions, so try --module or --scope" : suggestion(word, known));
}

/// Nested calls come to light as their callers are inlined, with their attributes filled in.
std::vector<Block> find_calls(Rewriter& rewriter, const std::string& word) {
  struct Call {
    const Node* node;
    size_t operands;
    Bookmark values;
  };
  const Model& model = rewriter.model();
  const auto is_meant = [&](const Function* function) { return function && op_type_of(function->kind).contains(word); };
  if (std::ranges::none_of(functions_called(model, *model.graph), is_meant)) refuse_function(model, word);
  std::vector<Call> calls;
  NodeSet seen;
  const auto note = [&](Node& node, Rewriter&) {
    if (!is_meant(model.function_called_by(node)) || !node.subgraphs().empty() || !seen.insert(&node).second)
      return false;
    Values values = node.inputs();
    values.append_range(node.outputs());
    calls.push_back({&node, node.inputs().size(), {node.graph(), values}});
    return false;
  };
  // Copying a branch in would copy its bookmarks.
  rewriter.disable("inline-constant-if");
  open_up(rewriter, {{"note-calls", {}, Exactness::Exact, note}});
  std::vector<Block> blocks;
  for (auto& [node, operands, bookmark] : calls) {
    const Values values = bookmark.release();
    if (values.empty()) continue;
    Block& block = blocks.emplace_back(node->name.empty() ? node->describe() : node->name, unit_like(model));
    const auto middle = values.begin() + static_cast<ptrdiff_t>(operands);
    Node& call = add_call(block, node->kind(), {values.begin(), middle}, {middle, values.end()});
    call.overload = node->overload;
    call.attributes = node->attributes;
    copy_called_functions(model, block.unit);
  }
  return blocks;
}

/// Scalars, axes and sizes are a part of the block. Weights are its inputs.
bool stays_inside(const Value& value) {
  const Tensor* tensor = value.constant();
  return tensor && (tensor->count() == 1 || value.facts.contents);
}

Values results_of(const ScopeInstance& instance, const DataFlow& flow) {
  const NodeSet members(instance.nodes.begin(), instance.nodes.end());
  const auto is_outside = [&](Use use) {
    const Node* reader = use.node;
    while (&reader->graph() != &instance.nodes[0]->graph()) reader = reader->graph().owner();
    return !members.contains(reader);
  };
  Values results;
  for (const Node* node : instance.nodes) {
    std::ranges::copy_if(node->outputs(), std::back_inserter(results), [&](const Value* output) {
      return output && std::ranges::any_of(output->uses(), is_outside);
    });
  }
  // Exporters let other modules reuse the sizes that this one worked out.
  const auto is_data = [&](const Value* value) { return flow.is_data(value); };
  if (std::ranges::any_of(results, is_data)) std::erase_if(results, std::not_fn(is_data));
  return results;
}

std::string function_name(const ScopeInstance& instance) {
  std::string name =
      instance.class_name.empty() ? instance.scope.substr(instance.scope.rfind('/') + 1) : instance.class_name;
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "Block" + name : name;
}

Block block_of(const Model& whole, const ScopeInstance& instance, const Values& results) {
  constexpr const char* domain = "local";
  Block block{instance.scope, unit_like(whole)};
  Function function{make_kind(domain, function_name(instance)), "", whole.opsets};
  Graph& body = *function.body;
  const NodeSet members(instance.nodes.begin(), instance.nodes.end());
  const NodeSet needed =
      ancestors_of(results, [&](const Value* value) { return !members.contains(value->producer()); });
  GraphCopier copier;
  Values operands;
  for (const Node* node : instance.nodes) {
    if (!needed.contains(node)) continue;
    for (Value* value : dependencies(*node)) {
      if (copier.values.contains(value)) continue;
      if (stays_inside(*value)) {
        Node& constant = body.append("Constant", {});
        constant.attributes = {Attribute::of_tensor("value", *value->constant())};
        (copier.values[value] = constant.output())->name = value->name;
      } else {
        copier.values[value] = body.add_input(value->name);
        operands.push_back(value);
      }
    }
    for (Value* output : copier.copy_node(*node, body.sink()).outputs()) {
      if (output) output->declaration.reset();
    }
  }
  for (Value* result : results) body.add_output(copier.translate(result), {result->name});
  add_call(block, function.kind, operands, results);
  if (block.unit.opsets.version(domain) == 0) block.unit.opsets.set(domain, 1);
  block.unit.functions.push_back(std::move(function));
  return block;
}

}  // namespace

std::vector<Block> find_blocks(Rewriter& rewriter, const BlockSelector& selector) {
  if (selector.by == BlockSelector::By::Function) return find_calls(rewriter, selector.word);
  open_up(rewriter);
  const DataFlow flow(rewriter.model());
  std::vector<Block> blocks;
  for (const ScopeInstance& instance : find_scopes(rewriter.model(), flow, selector)) {
    if (const Values results = results_of(instance, flow); !results.empty())
      blocks.push_back(block_of(rewriter.model(), instance, results));
  }
  return blocks;
}

}  // namespace onnxsmith
