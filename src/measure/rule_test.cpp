#include "measure/rule_test.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "analysis/data_flow.h"
#include "analysis/input_usage.h"
#include "base/error.h"
#include "measure/comparison.h"
#include "measure/emulation.h"
#include "measure/runnable.h"
#include "measure/sample_inputs.h"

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

Sample sample_for(const Graph& trial, const InputProfile& whole, const SampleRecipe& recipe) {
  SizeValues sizes = choose_sizes(whole, recipe);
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
  Sample sample = make_sample(profile, recipe);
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

/// Runs in the sandbox, where the trial may be changed.
class Test {
 public:
  Test(Engine& engine, Rewriter& trial, uint64_t budget, double tolerance)
      : engine_(engine), model_(trial.model()), budget_(budget), tolerance_(tolerance) {
    expand_for_cpu(trial);
    outputs_ = model_.graph->outputs();
    ports_ = model_.graph->ports;
  }

  std::string run(const InputProfile& whole) {
    bool has_compared = false;
    std::string obstacle = "the matched nodes give only NaN or nothing";
    for (int set = 0; set < sets; ++set) {
      // The last set has positive numbers, for logarithms and roots.
      for (SampleRecipe recipe{set, 0, set + 1 == sets}; recipe.attempt < SampleRecipe::attempts / 2;
           ++recipe.attempt) {
        try {
          const Sample sample = sample_for(*model_.graph, whole, recipe);
          const auto wanted = run_half(sample, 0);
          if (std::string fault = judge(sample, wanted); !fault.empty()) return fault;
          has_compared = has_compared || has_numbers(wanted);
          break;
        } catch (const RunError& error) {
          obstacle = error.cause();
        }
      }
    }
    return has_compared ? "" : "it could not be tested, which only an 'unchecked rule' need not be: " + obstacle;
  }

 private:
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
    return run_in_segments(engine_, part, {&sample.feeds, 1}, budget_).at(0);
  }

  std::string judge(const Sample& sample, const std::vector<Output>& wanted) const {
    try {
      const auto got = run_half(sample, 1);
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (const std::string fault = counterexample(wanted[i], got[i], tolerance_); !fault.empty())
          return text("with {}, {}", describe(sample), fault);
      }
      return "";
    } catch (const RunError& error) {
      const bool is_foreign = error.lacks_kernel() || error.cause().contains("is not a registered");
      return text("with {}, the replacement does not run{}: {}", describe(sample),
                  is_foreign ? " (an 'unchecked rule' is not tested)" : "", error.cause());
    }
  }

  Engine& engine_;
  Model& model_;
  uint64_t budget_;
  double tolerance_;
  Values outputs_;
  std::vector<Port> ports_;
};

}  // namespace

RuleTester rule_tester(Engine& engine, Rewriter& whole, const MemoryLimit& limit, std::optional<double> tolerance) {
  return [&engine, &whole, limit, tolerance](Rewriter& trial) -> std::string {
    const std::string version = engine.version();
    const auto work = [&](const Progress&) {
      // Inputs are fed by name, and those that earlier rules made have none.
      std::set<std::string> names;
      for (Value* input : trial.model().graph->inputs()) {
        while (input->name.empty() || !names.insert(input->name).second) input->name += '_';
      }
      const double allowed = tolerance.value_or(tolerance_for(trial.model()));
      return Test(engine, trial, segment_budget(limit), allowed).run(profile_inputs(whole.model(), whole.inference()));
    };
    const Ending ending = run_in_sandbox(work, limit, no_progress);
    if (ending.answer) return *ending.answer;
    return ending.ran_out_of_memory ? out_of_memory_reason(limit)
                                    : text("its test crashes ONNX Runtime {} ({})", version, ending.crash);
  };
}

}  // namespace onnxsmith
