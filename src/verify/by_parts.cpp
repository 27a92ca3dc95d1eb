#include "verify/by_parts.h"

#include <algorithm>

#include "analysis/data_flow.h"
#include "analysis/selections.h"
#include "base/hash.h"
#include "execute/editable_model.h"
#include "execute/loading.h"
#include "io/onnx_encoder.h"
#include "ir/names.h"
#include "passes/surgery/piece_builder.h"
#include "verify/leniencies.h"
#include "verify/origins.h"

namespace onnxsmith {
namespace {

using Named = std::map<std::string, Value*>;

Named computed_floats(Model& model) {
  const DataFlow flow(model);
  Named all;
  for (const Node& node : *model.graph) {
    for (Value* value : node.outputs()) {
      if (value && is_float(value->type()) && flow.is_data(value)) all[value->name] = value;
    }
  }
  return all;
}

/// Gives each value a hash of how it is computed from the nearest tensors that both models have.
class LastSteps {
 public:
  LastSteps(const Graph& graph, const Named& shared) : shared_(shared) { trace(graph); }

  uint64_t of(const Value* value) const { return hashes_.at(value); }

 private:
  uint64_t as_operand(const Value* value) const {
    if (value == nullptr) return 0;
    if (value->constant()) return value->constant()->hash();
    return shared_.contains(value->name) || !value->producer() ? hash_text(value->name) : of(value);
  }

  void trace(const Graph& graph) {
    for (const Node& node : graph) {
      uint64_t hash = hash_text(node.kind() + encode_signature(node));
      for (const Value* input : node.inputs()) hash = hash_mix(hash, as_operand(input));
      for (const Graph* inner : node.subgraphs()) {
        trace(*inner);
        for (const Value* output : inner->outputs()) hash = hash_mix(hash, as_operand(output));
      }
      for (const Value* output : node.outputs())
        hashes_[output] = hash = hash_mix(hash, output ? static_cast<uint64_t>(output->type()) : 0);
    }
  }

  const Named& shared_;
  std::unordered_map<const Value*, uint64_t> hashes_;
};

/// Makes each changed tensor an output of the candidate, and an input for its readers.
Origins cut_at_changes(Model& reference, Model& candidate, Precisions precisions) {
  Named shared = computed_floats(reference);
  const Named own = computed_floats(candidate);
  std::erase_if(shared, [&](const auto& each) { return !own.contains(each.first); });
  const LastSteps before(*reference.graph, shared);
  const LastSteps after(*candidate.graph, shared);

  const auto selections = find_selections(candidate);
  Named picks;
  for (const Node* node : find_selections(reference)) {
    Value* result = node->outputs().back();
    if (result && !is_float(result->type()) && &node->graph() == reference.graph.get()) picks[result->name] = result;
  }
  Graph& graph = *candidate.graph;
  Origins origins;
  Values outputs = graph.outputs();
  std::vector<Port> ports = graph.ports;
  graph.clear_outputs();
  const auto feed = [&](Value* value, Value* original) {
    Value* given = graph.add_input(value->name + " of the original");
    given->declaration = declaration_at_edge(*value);
    value->replace_uses_with(given);
    origins.inputs.push_back({given->name, original});
    return given;
  };
  for (const Node& node : graph) {
    for (Value* value : node.outputs()) {
      // Rounded scores give other picks, and what follows is only comparable on the same ones.
      if (value && precisions == Precisions::Different && selections.contains(&node) && picks.contains(value->name)) {
        feed(value, picks[value->name]);
        continue;
      }
      if (!value || !shared.contains(value->name)) continue;
      // The last digit of a score may change what is selected.
      const bool is_score = std::ranges::any_of(value->uses(), [&](Use use) { return selections.contains(use.node); });
      if (!is_score && before.of(shared[value->name]) == after.of(value)) continue;
      const Value* given = feed(value, shared[value->name]);
      if (std::ranges::contains(outputs, value)) continue;
      origins.outputs.push_back({value->name, shared[value->name]});
      graph.add_output(value, {value->name, *given->declaration});
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    origins.outputs.push_back({ports[i].name, reference.graph->outputs().at(i)});
    graph.add_output(outputs[i], ports[i]);
  }
  assign_names(candidate);
  return origins;
}

Verification verify_stepwise(Runtime& runtime, const VerificationPlan& plan) {
  EditableModel reference(plan.reference.build ? ModelFile{plan.reference.build()}
                                               : load_model(plan.reference.files.at(0)));
  EditableModel candidate(plan.candidate.files.at(0));
  for (EditableModel* each : {&reference, &candidate}) each->open();
  const Origins origins = cut_at_changes(reference.model(), candidate.model(), plan.precisions);
  const Captures captures = capture_values(
      runtime, reference.rewriter(),
      {.wanted = origins.values(), .inputs = plan.inputs, .memory = plan.memory, .progress = plan.progress});
  VerificationPlan steps = plan;
  steps.inputs = {};
  // A quantized model has run at that level as a whole. After a conversion each node is a part, and none can be fused.
  if (plan.float_sources.empty() && plan.precisions == Precisions::Same) steps.levels.push_back(plan.level_in_use());
  for (const Capture& capture : captures.runs) {
    if (auto trial = origins.trial(capture)) {
      trial->sample.feeds.insert_range(capture.sample.feeds);
      steps.expected.push_back(*std::move(trial));
    }
  }
  if (steps.expected.empty()) return {Verdict::unchecked(captures.failure)};
  // It is called in the child process, once for each level.
  steps.candidate = {};
  steps.candidate.build = [&] {
    EditableModel again(plan.candidate.files.at(0));
    again.open();
    cut_at_changes(reference.model(), again.model(), plan.precisions);
    return std::move(again.model());
  };
  return verify(runtime, steps);
}

}  // namespace

void judge_by_parts(Verification& found, Runtime& runtime, const VerificationPlan& plan, bool suffice) {
  const Verification steps = verify_stepwise(runtime, plan);
  const Verdict verdict = steps.verdict();
  if (verdict.is_unchecked()) {
    found.parts_unchecked = verdict;
    return;
  }
  for (const CheckedOutput& part : steps.outputs) found.parts.push_back(part.difference);
  std::ranges::stable_sort(found.parts, std::greater{}, &Difference::relative_error);
  if (verdict.differs()) found.whole.worsen({Verdict::Cause::Mismatch, "part by part, " + verdict.reason});
  if (verdict.is_same() && suffice) std::ranges::for_each(found.outputs, excuse_rounding_by_parts);
}

}  // namespace onnxsmith
