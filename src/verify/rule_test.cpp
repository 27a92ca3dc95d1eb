#include "verify/rule_test.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "analysis/data_flow.h"
#include "analysis/input_usage.h"
#include "base/error.h"
#include "execute/emulation.h"
#include "execute/runnable.h"
#include "inputs/synthetic_inputs.h"
#include "ops/operands.h"
#include "ops/traits.h"
#include "verify/comparison.h"

namespace onnxsmith {
namespace {

constexpr int sets = 3;

std::optional<Dims> concrete(const std::optional<Dims>& dims, SizeValues& sizes) {
  if (!dims) return std::nullopt;
  Dims numbers;
  for (const Dim dim : *dims) {
    for (const Dim symbol : dim.symbols()) {
      // A size that depends on the data is free to choose; other integers are the data.
      if (symbol.lowest() >= 0) sizes.try_emplace(symbol, 2 + std::ssize(sizes) % 4);
    }
    const auto number = evaluate(dim, sizes);
    if (!number) return std::nullopt;
    numbers.emplace_back(*number);
  }
  return numbers;
}

/// Where a rule that is right for small numbers and short tensors may go wrong.
struct Extremes {
  /// Factors on the numbers: one that saturates activations, and one that passes every bound in the trial.
  std::vector<double> scales{16};
  /// Sizes that are longer than a slice.
  SizeValues sizes;
  bool asks_for_nan = false;

  explicit Extremes(const Graph& trial) {
    constexpr double largest_bound = 1e4;
    double farthest = 0;
    for (const Node& node : trial) {
      asks_for_nan = asks_for_nan || node.is("IsNaN") || node.is("IsInf");
      for (const Value* input : only_moves_data(node) ? Values{} : node.inputs()) {
        if (const double bound = input ? std::abs(constant_scalar(input).value_or(0)) : 0; bound <= largest_bound)
          farthest = std::max(farthest, bound);
      }
      const auto cuts = node.is("Slice") && node.input(0)->facts.shape ? slice_axes(node) : std::nullopt;
      for (const SliceAxis& cut : cuts.value_or(std::vector<SliceAxis>{})) {
        const double end = std::abs(static_cast<double>(cut.end.constant().value_or(0)));
        for (const Dim symbol :
             end > 0 && end <= largest_bound ? node.input(0)->facts.shape->at(cut.axis).symbols() : Dims{})
          sizes[symbol] = static_cast<int64_t>(end) + 3;
      }
    }
    if (farthest > scales[0]) scales.push_back(2 * farthest);
  }
};

Tensor amplified(const Tensor& tensor, double scale, bool with_nan) {
  if (!is_float(tensor.type()) && (!is_integer(tensor.type()) || bits_of(tensor.type()) < 32)) return tensor;
  std::vector<double> values = tensor.doubles();
  for (double& value : values) value = value * scale + 1;
  if (with_nan && is_float(tensor.type()) && values.size() > 2) {
    values[0] = NAN;
    values[1] = HUGE_VAL;
  }
  return Tensor::from_doubles(tensor.type(), tensor.dims(), values);
}

Sample sample_for(const Graph& trial, SizeValues sizes, const SyntheticChoice& choice, double scale = 1,
                  bool with_nan = false) {
  InputProfile profile;
  Feeds known;
  for (const Value* input : trial.inputs()) {
    const InputUsage usage = usage_of(*input);
    InputSpec spec{input->name, {input->type(), concrete(input->facts.shape, sizes)}};
    spec.limits = concrete(usage.limits, sizes).value_or(Dims{});
    if (!spec.limits.empty()) spec.role = InputSpec::Role::Indices;
    if (const auto contents = concrete(input->facts.contents, sizes)) {
      known[input->name] =
          Tensor::from_integers(input->type(), spec.facts.static_shape().value(), constants(*contents).value());
    } else {
      profile.inputs.push_back(std::move(spec));
    }
  }
  Sample sample = make_sample(profile, choice);
  for (const InputSpec& input : profile.inputs) {
    if (scale != 1 && input.role == InputSpec::Role::Values)
      sample.feeds[input.name] = amplified(sample.feeds[input.name], scale, with_nan);
  }
  sample.feeds.merge(known);
  return sample;
}

std::string worst_element(const Tensor& wanted, const Tensor& got) {
  const auto left = wanted.doubles();
  const auto right = got.doubles();
  const auto gap = [&](size_t i) {
    if (left[i] == right[i] || (std::isnan(left[i]) && std::isnan(right[i]))) return 0.0;
    return std::isnan(left[i] - right[i]) ? HUGE_VAL : std::abs(left[i] - right[i]);
  };
  const size_t worst = std::ranges::max(std::views::iota(size_t{0}, left.size()), {}, gap);
  Dims index;
  for (auto rest = static_cast<int64_t>(worst); const int64_t size : wanted.dims() | std::views::reverse) {
    index.insert(index.begin(), rest % size);
    rest /= size;
  }
  return text("{} would be {:.6g} instead of {:.6g}", to_string(index), right[worst], left[worst]);
}

std::string counterexample(const Output& wanted, const Output& got, double tolerance) {
  const Difference difference = compare_outputs({wanted}, {{wanted.name, got.tensors}})[0];
  if (difference.is_within(tolerance)) return "";
  const bool has_elements = wanted.tensors.size() == 1 && got.tensors.size() == 1 &&
                            is_numeric(got.tensors[0].type()) && wanted.tensors[0].type() == got.tensors[0].type() &&
                            wanted.tensors[0].dims() == got.tensors[0].dims();
  return has_elements ? wanted.name + worst_element(wanted.tensors[0], got.tensors[0])
                      : text("{}: {}", wanted.name, difference.fault);
}

void forgive_overflow(const Output& wanted, Output& got) {
  if (wanted.tensors.size() != 1 || got.tensors.size() != 1) return;
  Tensor& tensor = got.tensors[0];
  if (!is_float(tensor.type()) || tensor.type() != wanted.tensors[0].type() ||
      tensor.dims() != wanted.tensors[0].dims())
    return;
  std::vector<double> values = tensor.doubles();
  std::ranges::transform(wanted.tensors[0].doubles(), values, values.begin(),
                         [](double old, double fresh) { return std::isfinite(old) ? fresh : old; });
  tensor = Tensor::from_doubles(tensor.type(), tensor.dims(), values);
}

/// Runs in the sandbox, where the trial may be changed.
class Test {
 public:
  Test(Runtime& runtime, Rewriter& trial, uint64_t budget, double tolerance)
      : runtime_(runtime), model_(trial.model()), budget_(budget), tolerance_(tolerance) {
    expand_for_cpu(trial);
    outputs_ = model_.graph->outputs();
    ports_ = model_.graph->ports;
  }

  std::string run(const InputProfile& whole) {
    bool has_compared = false;
    std::string obstacle = "the matched nodes give only NaN or nothing";
    for (int set = 0; set < sets; ++set) {
      // The last set has positive numbers, for logarithms and roots.
      for (SyntheticChoice choice{set, 0, set + 1 == sets}; choice.attempt < SyntheticChoice::attempts / 2;
           ++choice.attempt) {
        try {
          const Sample sample = sample_for(*model_.graph, choose_sizes(whole, choice), choice);
          const auto wanted = run_half(sample, 0);
          if (std::string fault = judge(sample, wanted, 1); !fault.empty()) return fault;
          has_compared = has_compared || has_numbers(wanted);
          break;
        } catch (const RunError& error) {
          obstacle = error.cause();
        }
      }
    }
    return has_compared ? run_extremes(whole)
                        : "it could not be tested, which only an 'unchecked rule' need not be: " + obstacle;
  }

 private:
  std::string run_extremes(const InputProfile& whole) const {
    Extremes extremes(*model_.graph);
    const SizeValues usual = choose_sizes(whole, {});
    if (!extremes.sizes.empty()) extremes.scales.push_back(1);
    extremes.sizes.insert(usual.begin(), usual.end());
    for (const double scale : extremes.scales) {
      try {
        const Sample sample =
            sample_for(*model_.graph, scale == 1 ? extremes.sizes : usual, {}, scale, extremes.asks_for_nan);
        if (std::string fault = judge(sample, run_half(sample, 0), scale); !fault.empty()) return fault;
      } catch (const RunError&) {
        continue;  // the matched nodes do not take these
      }
    }
    return "";
  }

  /// The matched nodes, or their replacement.
  std::vector<Output> run_half(const Sample& sample, size_t half) const {
    const size_t count = outputs_.size() / 2;
    Model part = empty_like(model_);
    GraphCopier copier;
    for (const Value* input : model_.graph->inputs()) copier.values[input] = part.graph->add_input(input->name);
    copier.copy_before(*model_.graph, part.graph->sink());
    for (const auto& [source, copy] : copier.values) copy->facts = source->facts;
    for (size_t i = 0; i < count; ++i) part.graph->add_output(copier.translate(outputs_[half * count + i]), ports_[i]);
    const NodeSet needed = ancestors_of(part.graph->outputs());
    for (Node* node : copier.nodes | std::views::reverse) {
      if (!needed.contains(node)) part.graph->erase(*node);
    }
    return run_in_segments(runtime_, part, {&sample.feeds, 1}, budget_).at(0);
  }

  /// Rounding grows with the `scale` of the inputs, and where they overflow the matched nodes, anything will do.
  std::string judge(const Sample& sample, const std::vector<Output>& wanted, double scale) const {
    constexpr double loosest = 0.02;
    const double allowed = std::max(tolerance_, std::min(tolerance_ * scale, loosest));
    try {
      auto got = run_half(sample, 1);
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (scale != 1) forgive_overflow(wanted[i], got[i]);
        if (const std::string fault = counterexample(wanted[i], got[i], allowed); !fault.empty())
          return text("with {}{}, {}", describe(sample), scale == 1 ? "" : text(" of magnitude {:g}", scale), fault);
      }
      return "";
    } catch (const RunError& error) {
      const bool is_foreign = error.lacks_kernel() || error.lacks_operator();
      return text("with {}, the replacement does not run{}: {}", describe(sample),
                  is_foreign ? " (an 'unchecked rule' is not tested)" : "", error.cause());
    }
  }

  Runtime& runtime_;
  Model& model_;
  uint64_t budget_;
  double tolerance_;
  Values outputs_;
  std::vector<Port> ports_;
};

}  // namespace

RuleTester rule_tester(Runtime& runtime, Rewriter& whole, const MemoryLimit& limit, std::optional<double> tolerance) {
  return [&runtime, &whole, limit, tolerance](Rewriter& trial) -> Diagnostic {
    const std::string version = runtime.version();
    const auto work = [&](const Progress&) {
      // Inputs are fed by name, and those that earlier rules made have none.
      std::set<std::string> names;
      for (Value* input : trial.model().graph->inputs()) {
        while (input->name.empty() || !names.insert(input->name).second) input->name += '_';
      }
      const double allowed = tolerance.value_or(tolerance_for(trial.model()));
      return Test(runtime, trial, segment_budget(limit), allowed).run(profile_inputs(whole.model(), whole.inference()));
    };
    const Ending ending = run_in_sandbox(work, limit, no_progress);
    return ending.answer ? *ending.answer : ending.failure("its test", version);
  };
}

}  // namespace onnxsmith
