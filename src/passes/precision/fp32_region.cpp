#include "passes/precision/fp32_region.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "analysis/raw_values.h"
#include "base/parallel.h"
#include "base/text.h"
#include "ops/operands.h"
#include "ops/schema.h"
#include "ops/traits.h"
#include "target/placement.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr const char* over_budget = "rounding it moves the outputs too far";
constexpr ElementType fp32 = ElementType::Float;
/// Beside a number this large, fp16 keeps nothing of an ordinary one.
constexpr double smallest_fill = 8192;

bool is_power(const Node& node) { return node.is("Pow") || (node.is("Mul") && node.input(0) == node.input(1)); }

bool has_constant_operand(const Node& node) {
  return std::ranges::any_of(node.inputs(), [](const Value* input) { return input && input->constant(); });
}

/// Whether a huge element of an operand can come out as one.
bool passes_fills(const Node& node) {
  return only_moves_data(node) ||
         node.is_any({"Abs", "Add", "Cast", "Clip", "Div", "Max", "Min", "Mul", "Neg", "Pad", "ReduceMax", "ReduceMin",
                      "ScatterElements", "ScatterND", "Sub", "Sum", "Trilu", "Where"});
}

/// A vector is a table of frequencies rather than a layer.
bool learns(const Node& node) {
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* weights = node.input(i) && is_weights(node, i) ? node.input(i) : nullptr;
    if (weights && weights->initializer &&
        std::ranges::count_if(weights->initializer->tensor.dims(), [](int64_t n) { return n > 1; }) > 1)
      return true;
  }
  return false;
}

bool sums_over_dynamic_axes(const Node& node) {
  if (node.is("CumSum") || node.is("ReduceProd") ||
      (node.kind().starts_with("Scatter") && node.string_or("reduction", "none") != "none"))
    return true;
  if (node.is("MatMul") || node.is("Gemm")) {
    const auto is_softmax = [](const Value* operand) {
      while (operand->producer() && (only_moves_data(*operand->producer()) || operand->made_by("Where")))
        operand = operand->producer()->input(operand->made_by("Where") ? 2 : 0);
      return operand->made_by("Softmax") != nullptr;
    };
    const bool is_fixed =
        node.input(1)->initializer ||
        (node.input(0)->rank() > 0 &&
         (*node.input(0)->facts.shape)[node.int_or("transA", 0) != 0 ? 0 : node.input(0)->rank() - 1].is_constant());
    return !is_fixed && !is_softmax(node.input(0)) && !is_softmax(node.input(1));
  }
  if (!node.is_any({"ReduceSum", "ReduceSumSquare", "ReduceL1", "ReduceL2"})) return false;
  const auto axes = reduced_axes(node);
  return !axes ||
         std::ranges::any_of(*axes, [&](int64_t axis) { return !(*node.input(0)->facts.shape)[axis].is_constant(); });
}

bool is_quantizer(const Node* node) { return node && op_type_of(node->kind()).contains("uantize"); }

/// It computes on dequantized activations alone, or is the bias or the Relu of such a node.
bool is_between_quantizers(const Node& node, int steps = 2) {
  const auto is_dequantized = [](const Value* input) {
    return input && is_quantizer(input->producer()) && !input->producer()->input(0)->initializer;
  };
  const auto is_no_obstacle = [](const Value* input) {
    return !input || input->type() != fp32 || is_quantizer(input->producer()) ||
           (input->constant() && input->rank() < 2);
  };
  if (std::ranges::any_of(node.inputs(), is_dequantized) && std::ranges::all_of(node.inputs(), is_no_obstacle))
    return true;
  return steps > 0 && node.is_any({"Add", "Relu", "Clip"}) &&
         std::ranges::any_of(node.inputs(), [&](const Value* input) {
           return input && input->producer() && !is_quantizer(input->producer()) &&
                  std::ranges::all_of(node.inputs(),
                                      [&](const Value* other) { return other == input || is_no_obstacle(other); }) &&
                  is_between_quantizers(*input->producer(), steps - 1);
         });
}

void collect_nodes(const Graph& graph, std::vector<const Node*>& nodes) {
  for (const Node& node : graph) {
    for (const Graph* subgraph : node.subgraphs()) collect_nodes(*subgraph, nodes);
    nodes.push_back(&node);
  }
}

/// An If's outputs come from those of its branches.
Values sources_of(const Value& value) {
  const Node& node = *value.producer();
  if (!node.is("If")) return node.inputs();
  Values sources;
  const auto index = std::ranges::find(node.outputs(), &value) - node.outputs().begin();
  for (const Graph* branch : node.subgraphs()) sources.push_back(branch->outputs().at(index));
  return sources;
}

}  // namespace

std::optional<double> far_bound(const Node& node, size_t index) {
  const auto bound = node.is_any({"Clip", "Min", "Max"}) ? constant_scalar(node.input(index)) : std::nullopt;
  const bool is_lower = node.is("Max") || (node.is("Clip") && index == 1);
  if (!bound || node.input(index)->type() != fp32 || (node.is("Clip") && index == 0)) return std::nullopt;
  return (is_lower ? -*bound : *bound) >= smallest_fill ? bound : std::nullopt;
}

Fp32Region::Fp32Region(const Model& model, const Target& target, const Fp16Options& options, const Ranges& ranges)
    : opsets_(model.opsets), target_(target), options_(options), ranges_(ranges) {
  collect_nodes(*model.graph, nodes_);
  const bool may_overflow = options.type == ElementType::Float16;
  if (may_overflow) {
    check_constants(model);
    find_mask_inputs();
  }
  for_each_graph(*model.graph, [&](const Graph& graph) {
    for (const Value* input : graph.inputs()) check_range(input);
  });
  for (const Value* input : model.graph->inputs()) {
    // Clients convert what they feed by the runtime's list of inputs, which leaves these out.
    const bool is_setting = input->initializer && std::ranges::none_of(input->uses(), [](Use use) {
                              return is_weights(*use.node, use.index);
                            });
    if (is_setting) mark_exact(input, "callers may override its default");
    if (options.raised.contains(input)) mark_exact(input, over_budget);
  }
  for (const Node* node : nodes_) {
    for (const Value* output : node->outputs()) check_range(output);
    follow_origins(*node);
    if (may_overflow) check_growth(*node);
    check_operands(*node);
  }
  if (options.inputs != Fp16Options::Inputs::Known) keep_raw_values(model);
  for (const Node* node : nodes_) check_loss(*node);
  for (const Node* node : nodes_) settle(*node);
  if (options.inputs != Fp16Options::Inputs::Known) keep_terminals(*model.graph);
  close_gaps();
}

bool Fp32Region::has_run(const Graph& graph) const {
  const auto is_unseen = [&](const Value* output) {
    return output->type() == fp32 && output->producer() && &output->graph() == &graph &&
           !ranges_.peaks.contains(output);
  };
  return ranges_.peaks.empty() || !graph.owner() || std::ranges::none_of(graph.outputs(), is_unseen);
}

std::vector<std::string> Fp32Region::unmeasured() const {
  std::vector<std::string> owners;
  for (const Node* node : nodes_) {
    const auto is_missed = [&](const Graph* branch) {
      return !has_run(*branch) && std::ranges::any_of(*branch, [&](const Node& inner) { return learns(inner); });
    };
    if (node->is("If") && has_run(node->graph()) && std::ranges::any_of(node->subgraphs(), is_missed))
      owners.push_back(node->describe());
  }
  return owners;
}

/// A caller's additive mask may hold any fill. The input itself may become fp16, since the caller then picks one that
/// fits.
void Fp32Region::find_mask_inputs() {
  std::vector<const Value*> pending;
  for (const Node* node : nodes_) {
    if (const auto index = score_bias_input(*node)) pending.push_back(node->input(*index));
    if (node->is("Softmax") && node->input(0)->made_by("Add")) pending.push_back(node->input(0));
  }
  for (std::unordered_set<const Value*> seen; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value || value->type() != fp32 || !seen.insert(value).second) continue;
    if (value->producer() && passes_fills(*value->producer())) pending.append_range(value->producer()->inputs());
    if (!value->is_input() || value->graph().owner()) continue;
    filled_.insert(value);
    wide_.emplace(value, "an additive attention mask from an input may be too large for fp16");
  }
}

void Fp32Region::keep_raw_values(const Model& model) {
  constexpr std::array ends{"a norm", "a norm", "a threshold", "a logarithm"};
  const bool is_measured = options_.inputs == Fp16Options::Inputs::Measured && !ranges_.peaks.empty();
  for (const auto& [value, raw] : find_raw_values(model)) {
    if (value->type() != fp32 || (raw.need <= RawValue::Need::Range && is_measured)) continue;
    mark_out_of_range(value, text("it scales with a raw model input, whose range is unknown, and leads to {}",
                                  ends.at(static_cast<size_t>(raw.need))));
  }
}

/// An input that only fp32 operators read would be rounded for nothing, and so would an output that one makes.
void Fp32Region::keep_terminals(const Graph& graph) {
  for (const Value* input : graph.inputs()) {
    const auto is_fp32_only = [&](Use use) { return by_operator_.contains(use.node); };
    const auto is_no_obstacle = [&](Use use) { return is_fp32_only(use) || use.node->is_any({"Shape", "Size"}); };
    if (std::ranges::any_of(input->uses(), is_fp32_only) && std::ranges::all_of(input->uses(), is_no_obstacle))
      mark_exact(input, "only operators in fp32 read it");
  }
  for (const Value* output : graph.outputs()) {
    if (by_operator_.contains(output->producer()) && kept_.contains(output->producer()))
      out_of_range_.emplace(output, kept_.at(output->producer()));
  }
}

void Fp32Region::mark_wide(const Value* value, const std::string& reason) {
  if (value == nullptr || value->type() != fp32) return;
  wide_.emplace(value, reason);
  exact_.emplace(value, reason);
}

void Fp32Region::mark_out_of_range(const Value* value, const std::string& reason) {
  out_of_range_.emplace(value, reason);
  mark_wide(value, reason);
}

/// What only moves a value has to move it exactly too.
void Fp32Region::mark_exact(const Value* value, const std::string& reason, Reach reach) {
  for (std::vector pending{value}; !pending.empty();) {
    const Value* next = pending.back();
    pending.pop_back();
    if (!next || next->type() != fp32 || (reach == Reach::BeforeLayers && learned_.contains(next))) continue;
    const Node* producer = next->producer();
    // Products have errors of their own that are as large as a rounding, so their weights would grow for nothing.
    if (producer && learns(*producer)) continue;
    exact_.emplace(next, reason);
    if (!producer || !traced_.emplace(next, reach).second) continue;
    if (reach == Reach::LightSteps ? is_elementwise(*producer) || only_moves_data(*producer)
                                   : reach != Reach::Moves || only_moves_data(*producer) || producer->is("If"))
      pending.append_range(sources_of(*next));
  }
}

/// Large weights are read only where the model was run too; otherwise the writer refuses one that overflows.
void Fp32Region::check_constants(const Model& model) {
  constexpr uint64_t largest_always_read = uint64_t{64} << 10U;
  const auto is_applied = [](Use use) { return is_weights(*use.node, use.index); };
  Values constants;
  for_each_graph(*model.graph, [&](const Graph& graph) {
    std::ranges::copy_if(graph.initializers(), std::back_inserter(constants), [&](const Value* value) {
      return value->initializer && value->type() == fp32 &&
             (!ranges_.peaks.empty() || value->initializer->tensor.byte_size() <= largest_always_read ||
              !std::ranges::all_of(value->uses(), is_applied));
    });
  });
  std::vector<double> peaks(constants.size());
  parallel_for(constants.size(), [&](size_t i) { peaks[i] = magnitude_of(constants[i]->initializer->tensor).peak; });
  for (size_t i = 0; i < constants.size(); ++i) {
    const Value* constant = constants[i];
    const bool is_weight = std::ranges::all_of(constant->uses(), is_applied);
    // A bias that training left at almost nothing may as well be nothing.
    const bool is_bias =
        constant->initializer->tensor.count() > 1 && std::ranges::none_of(constant->uses(), [&](Use use) {
          return is_applied(use) || use.node->is_any({"Mul", "Div", "BatchNormalization"});
        });
    const bool is_huge = peaks[i] > (is_weight ? largest_fp16 : smallest_fill);
    if (is_huge && !is_weight) filled_.insert(constant);
    if (is_huge || (peaks[i] > 0 && peaks[i] < smallest_normal_fp16 && !is_bias))
      mark_out_of_range(constant,
                        text("a constant of {:.3g} is too {} for fp16", peaks[i], is_huge ? "large" : "small"));
  }
  for (const Node* node : nodes_) {
    if (!node->is("ConstantOfShape") || node->attributes.empty() || node->output()->type() != fp32) continue;
    const double peak = magnitude_of(node->attributes[0].tensors.at(0).tensor).peak;
    if (peak > smallest_fill) filled_.insert(node->output());
    if (peak > smallest_fill || (peak > 0 && peak < smallest_normal_fp16))
      mark_out_of_range(node->output(), text("a constant of {:.3g} is outside the range of fp16", peak));
  }
}

void Fp32Region::check_range(const Value* value) {
  const auto measured = ranges_.peaks.find(value);
  if (measured == ranges_.peaks.end()) return;
  const double peak = measured->second;
  const bool needs_more_room = value->producer() && is_power(*value->producer());
  if (peak > safe_fp16_peak / (needs_more_room ? fp16_headroom : 1))
    mark_out_of_range(
        value, text("a value reaches {:.3g}, {} the limit of fp16", peak, peak > largest_fp16 ? "beyond" : "close to"));
  if (peak > 0 && peak < smallest_normal_fp16)
    mark_out_of_range(value, text("a value stays below {:.3g}, where fp16 underflows", peak));
}

/// Measuring sees one mask and small sizes, so what depends on those is followed through the graph.
void Fp32Region::follow_origins(const Node& node) {
  for (const Value* output : node.outputs()) {
    if (output == nullptr) continue;
    Values sources = sources_of(*output);
    bool has_fill = false;
    for (size_t i = 0; i < sources.size(); ++i) {
      const bool is_harmless = !node.is("If") && (far_bound(node, i) || (node.is("Div") && i == 1));
      has_fill = has_fill || (filled_.contains(sources[i]) && !is_harmless);
    }
    if (has_fill && output->type() == fp32 && (passes_fills(node) || node.is("If"))) {
      filled_.insert(output);
      mark_wide(output, "a mask or another constant is too large for fp16");
      if (!ranges_.peaks.contains(output)) out_of_range_.emplace(output, wide_.at(output));
    }
    if (learns(node) || std::ranges::any_of(sources, [&](const Value* source) { return learned_.contains(source); }))
      learned_.insert(output);

    // A layout takes its sizes as operands without holding them.
    if (only_moves_data(node) && !node.is("Concat")) sources.resize(1);
    std::erase_if(sources, [](const Value* source) { return !source || source->constant(); });
    const bool is_derived = !sources.empty() && !learns(node) && !node.is_any({"ConstantOfShape", "Sin", "Cos"}) &&
                            std::ranges::all_of(sources, [&](const Value* source) { return counts_.contains(source); });
    const bool is_origin = node.is_any({"Shape", "Size", "Range", "NonZero"}) ||
                           (node.is("Cast") && is_integer(node.input(0)->type()) &&
                            bits_of(node.input(0)->type()) > 8 && is_float(output->type()));
    if ((is_origin || is_derived) && output->type() != ElementType::Bool) {
      counts_.insert(output);
      mark_wide(output, "sizes, positions and other integers are not exact in fp16 beyond 2,048");
    }
  }
}

void Fp32Region::check_growth(const Node& node) {
  const auto measured = ranges_.peaks.find(node.output());
  const bool is_measured = measured != ranges_.peaks.end();
  if (sums_over_dynamic_axes(node)) mark_wide(node.output(), "a sum grows with the size of the input");
  if (node.is("ReduceProd") && node.output()->type() == fp32)
    mark_out_of_range(node.output(), "a product of many numbers soon leaves the range of fp16");
  if (node.is("Exp") && (!is_measured || measured->second > 1))
    mark_wide(node.output(), "Exp overflows fp16 for inputs above 11");
  // Before any layer, the range is the caller's choice.
  if ((is_power(node) || node.is("ReduceSumSquare")) && (!is_measured || !learned_.contains(node.output())))
    mark_wide(node.output(), "a square overflows fp16 for inputs of 256 or more");
  // Rounding errors would add up over the trips.
  const bool carries_state = !node.subgraphs().empty() && !node.is("If");
  for (const Graph* body : carries_state ? node.subgraphs() : std::vector<Graph*>{}) {
    for (const Value* output : body->outputs())
      mark_exact(output, "a loop carries its state in fp32", Reach::LightSteps);
  }
}

/// A variance or a length may be far smaller or larger in one row than in those that were measured.
void Fp32Region::guard_divisor(const Value* divisor) {
  for (std::vector pending{divisor}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    const Node* step = value && value->type() == fp32 ? value->producer() : nullptr;
    if (step == nullptr) continue;
    const bool is_first = is_power(*step) || step->is_any({"Abs", "ReduceL1", "ReduceL2", "ReduceSumSquare", "Sigmoid",
                                                           "Softmax", "Softplus", "Tanh"});
    const bool is_root = step->is("Pow") && constant_scalar(step->input(1)).value_or(1) < 1;
    const bool is_later = is_root || step->is_any({"Sqrt", "ReduceMean", "ReduceSum", "Clip"}) ||
                          (only_moves_data(*step) && !step->is("Concat")) ||
                          (step->is_any({"Add", "Sub", "Max", "Min", "Mul", "Div"}) && has_constant_operand(*step));
    if (!is_first && !is_later) continue;
    mark_wide(value, "it leads to a division or a logarithm, where a tiny or huge value matters");
    if (is_later) pending.append_range(step->inputs());
  }
}

void Fp32Region::check_operands(const Node& node) {
  const bool inverts = node.is("Reciprocal") || (node.is("Pow") && constant_scalar(node.input(1)).value_or(0) < 0);
  if (node.is_any({"Div", "Log", "Atanh"}) || inverts) {
    const Value* divisor = node.input(node.is("Div") ? 1 : 0);
    guard_divisor(divisor);
    if (is_wide(*divisor) && (inverts || node.input(0)->constant())) mark_wide(node.output(), wide_.at(divisor));
  }
  // Synthetic inputs do not lie around the mean that is taken off real ones.
  constexpr double large_offset = 256;
  for (size_t i = 0; i < 2 && (node.is("Add") || node.is("Sub")) && !learned_.contains(node.output()) &&
                     !counts_.contains(node.output());
       ++i) {
    const Tensor* offset = node.input(i)->type() == fp32 ? node.input(i)->constant() : nullptr;
    const double peak = offset ? magnitude_of(*offset).peak : 0;
    // Fills are negative, and added.
    if (peak < large_offset || (node.is("Add") && peak > smallest_fill)) continue;
    const std::string reason = text("an offset of {:.3g} is subtracted from an input", peak);
    kept_.emplace(&node, reason);
    mark_exact(node.input(1 - i), reason, Reach::BeforeLayers);
  }
  // Boxes are often set apart by large offsets for their classes, and rounded scores would tie.
  for (size_t i = 0; i < 2 && node.is("NonMaxSuppression"); ++i)
    mark_exact(node.input(i), "a detector's boxes and scores need more precision than fp16 has", Reach::LightSteps);
  const bool is_stepwise =
      node.is_any({"Floor", "Ceil", "Round", "Mod", "Range"}) || (node.is("Cast") && is_integer(node.output()->type()));
  const bool is_periodic = node.is_any({"Sin", "Cos", "Tan"});
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* input = node.input(i);
    if (!input || input->type() != fp32 || input->constant()) continue;
    const bool is_place = i > 0 && node.is_any({"Resize", "Upsample", "GridSample", "RoiAlign"});
    if (!is_place && (learned_.contains(input) || !(is_stepwise || is_periodic))) continue;
    const std::string reason = is_periodic ? "the angle of a Sin or Cos needs more precision than fp16 has"
                                           : "a size or a coordinate needs more precision than fp16 has";
    mark_exact(input, reason, Reach::BeforeLayers);
    if (!node.is("Resize") && !node.is("Upsample")) kept_.emplace(&node, reason);
  }
}

void Fp32Region::check_loss(const Node& node) {
  constexpr double plain_loss = 1e-2;
  if (const auto stored = ranges_.stored_peaks.find(&node);
      stored != ranges_.stored_peaks.end() && stored->second > safe_fp16_peak) {
    kept_.emplace(
        &node, text("its {} reach {:.3g}, {} the limit of fp16", is_fused_attention(node) ? "scores" : "inner values",
                    stored->second, stored->second > largest_fp16 ? "beyond" : "close to"));
  }
  const auto loss = ranges_.losses.find(&node);
  if (loss == ranges_.losses.end() || loss->second <= plain_loss) return;
  // An operand that is out of range explains the loss, and is not rounded anyway.
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (out_of_range_.contains(node.input(i)) && i != score_bias_input(node) && !far_bound(node, i)) return;
  }
  const std::string reason = std::isinf(loss->second)
                                 ? "rounding to fp16 would give NaN or infinity"
                                 : text("rounding to fp16 would move a result by {:.2g}%", 100 * loss->second);
  kept_.emplace(&node, reason);
  for (const Value* input : node.inputs()) mark_exact(input, reason);
}

std::string Fp32Region::own_reason(const Node& node) {
  if (const std::string* forced = options_.forced.type_of(node)) {
    by_operator_.insert(&node);
    return text("{} is forced to fp32", *forced);
  }
  if (const int64_t opset = opsets_.version("");
      target_.registry && domain_of(node.kind()).empty() && float_slots(node, opsets_, fp32, options_.type) &&
      has_kernel(target_, node, opset) && !has_kernel(target_, node, opset, fp32, options_.type))
    return text("target {} has it in fp32 only", target_.name);
  if (!target_.computes_in_fp16 && !target_.chip && cpu_fails_in_fp16(node))
    return "ONNX Runtime's fp16 kernel for the CPU fails on it";
  if (is_random(node)) return "random numbers would differ in fp16";
  if (is_quantizer(&node) || is_between_quantizers(node)) {
    by_operator_.insert(&node);
    return is_quantizer(&node) ? "the scales of a quantizer need fp32" : "with its quantizers it is one integer kernel";
  }
  const auto is_fp32 = [](const Value* input) { return input && input->type() == fp32; };
  if (std::ranges::none_of(node.inputs(), is_fp32) && !node.is_any({"Cast", "ConstantOfShape", "Constant"}) &&
      domain_of(node.kind()).empty())
    return "runtimes cannot make it in fp16 from no fp16 input";
  if (node.is("MeanVarianceNormalization")) return "the operator's ONNX definition has fp32 constants";
  // The check runs the body of a loop, but no branch that measuring missed.
  const bool is_checked =
      node.graph().owner() && !node.graph().owner()->is("If") && has_run(node.graph().owner()->graph());
  if (!has_run(node.graph()) && (!learns(node) || !is_checked)) return "its subgraph was not measured";
  const auto is_raised = [&](const Value* output) { return options_.raised.contains(output); };
  return std::ranges::any_of(node.outputs(), is_raised) ? over_budget : "";
}

void Fp32Region::settle(const Node& node) {
  const std::string own = own_reason(node);
  const auto slots = float_slots(node, opsets_, fp32, options_.type);
  if (!slots && node.subgraphs().empty()) by_operator_.insert(&node);
  if (!slots) return;
  if (!own.empty()) kept_.emplace(&node, own);
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (slots->outputs[i] && exact_.contains(node.output(i))) kept_.emplace(&node, exact_.at(node.output(i)));
  }
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (slots->inputs[i] && is_wide(*node.input(i)) && i != score_bias_input(node) && !far_bound(node, i))
      kept_.emplace(&node, wide_.at(node.input(i)));
  }
}

/// A light step between two fp32 nodes would cost two casts and a rounding.
void Fp32Region::close_gaps() {
  std::unordered_set<const Node*> after_fp32;
  const auto is_fp32 = [&](const Value* input) {
    return !input || input->type() != fp32 || input->constant() || kept_.contains(input->producer()) ||
           after_fp32.contains(input->producer());
  };
  const auto is_computed = [](const Value* input) { return input && input->type() == fp32 && input->producer(); };
  for (const Node* node : nodes_) {
    const bool is_light = only_moves_data(*node) || is_elementwise(*node);
    if (is_light && std::ranges::all_of(node->inputs(), is_fp32) && std::ranges::any_of(node->inputs(), is_computed))
      after_fp32.insert(node);
  }
  const auto feeds_fp32 = [&](const Value* output) {
    return output && output->type() == fp32 &&
           std::ranges::any_of(output->uses(), [&](Use use) { return kept_.contains(use.node); });
  };
  for (const Node* node : nodes_ | std::views::reverse) {
    if (after_fp32.contains(node) && std::ranges::any_of(node->outputs(), feeds_fp32))
      kept_.emplace(node, "it lies between two fp32 nodes");
  }
}

}  // namespace onnxsmith
