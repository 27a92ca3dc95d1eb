#include "inputs/signals.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "analysis/lengths.h"
#include "inputs/size_solver.h"
#include "ops/operands.h"

namespace onnxsmith {
namespace {

constexpr int64_t several_frames = 8;
constexpr int64_t longest_signal = int64_t{1} << 18U;

/// The last open axis that is not the batch's.
std::optional<Dim> time_axis(const InputSpec& input) {
  const Dims shape = input.facts.shape.value_or(Dims{});
  const auto rest = shape | std::views::drop(shape.size() > 1 ? 1 : 0);
  const auto open = std::ranges::find_last_if(rest, std::not_fn(&Dim::is_constant));
  return open.empty() ? std::nullopt : std::optional(open.front());
}

/// The least size that gives several `frames`; 0 unless a frame takes many samples.
int64_t samples_for(Dim frames, Dim samples) {
  constexpr int64_t least_hop = 16;
  const auto frames_of = [&](int64_t size) { return evaluate(frames, {{samples, size}}).value_or(0); };
  const int64_t most = frames_of(2 * longest_signal);
  const int64_t growth = most - frames_of(longest_signal);
  if (growth < several_frames || growth > longest_signal / least_hop) return 0;
  return *std::ranges::partition_point(std::views::iota(int64_t{1}, longest_signal),
                                       [&](int64_t size) { return frames_of(size) < several_frames; });
}

/// What a length is held against where the graph does not show it.
std::optional<Dim> likely_extent(const InputProfile& profile, const LengthUse& use) {
  for (const bool takes_any_type : {false, true}) {
    for (const InputSpec& input : profile.inputs) {
      const bool is_data = input.facts.rank() > 1 || (is_float(input.facts.type) && !input.default_value);
      if (is_data && (takes_any_type || is_float(input.facts.type)) && time_axis(input)) return time_axis(input);
    }
  }
  int64_t longest = 0;
  for (const InputSpec& input : profile.inputs) {
    for (const Dim size : input.facts.shape.value_or(Dims{})) longest = std::max(longest, size.constant().value_or(0));
  }
  return use.hop > 1 && static_cast<double>(longest) >= use.hop ? std::optional<Dim>(longest) : std::nullopt;
}

}  // namespace

void profile_signals(const Model& model, InputProfile& profile) {
  const auto want = [&](Dim samples, int64_t least) {
    int64_t& wanted = profile.least_sizes[samples];
    wanted = std::max(wanted, std::min(least, longest_signal));
  };
  std::unordered_set<Dim> signals;
  for (InputSpec& input : profile.inputs) {
    if (input.facts.rank() <= 3 && input.role == InputSpec::Role::Values && time_axis(input))
      signals.insert(*time_axis(input));
    const auto value = std::ranges::find(model.graph->inputs(), input.name, &Value::name);
    const auto use = value != model.graph->inputs().end() && input.limits.empty() ? length_use(**value) : std::nullopt;
    const auto extent = use ? use->extent.or_else([&] { return likely_extent(profile, *use); }) : std::nullopt;
    if (!extent) continue;
    // Frames are counted from the samples, and the batch is the oldest symbol.
    const Dim samples = extent->is_constant() ? *extent : extent->symbols().back();
    input.role = InputSpec::Role::Lengths;
    input.limits = {samples};
    if (use->hop > 1) want(samples, static_cast<int64_t>(std::min(use->window + several_frames * use->hop, 1e9)));
  }

  std::unordered_set<Dim> seen;
  for_each_node(*model.graph, [&](const Node& node) {
    for (const Dim size : node.output() ? node.output()->facts.shape.value_or(Dims{}) : Dims{}) {
      const Dims symbols = seen.insert(size).second ? size.symbols() : Dims{};
      if (symbols.size() == 1 && signals.contains(symbols[0])) want(symbols[0], samples_for(size, symbols[0]));
    }
    // Frames whose number inference cannot follow. This is a quarter of a second of speech.
    constexpr int64_t usual_samples = 4096;
    const auto is_followed = [](Dim size) { return size.depends_only_on_inputs(); };
    if (node.is_any({"STFT", "DFT"}) && node.output() &&
        !(node.output()->facts.shape && std::ranges::all_of(*node.output()->facts.shape, is_followed))) {
      for (const InputSpec& input : profile.inputs) {
        if (is_float(input.facts.type) && input.facts.rank() <= 2 && time_axis(input))
          want(*time_axis(input), usual_samples);
      }
    }
    // ONNX Runtime reads beyond a tensor that is shorter than its reflection.
    const auto amounts = node.is("Pad") && node.string_or("mode", "") == "reflect" ? pad_amounts(node) : std::nullopt;
    for (size_t i = 0; amounts && i < amounts->size(); ++i) {
      const Dim size = (*node.input(0)->facts.shape)[i % (amounts->size() / 2)];
      if (!size.is_constant() && size.depends_only_on_inputs() && (*amounts)[i].constant().value_or(0) > 0)
        profile.demands.push_back({{Constraint::Kind::AtMost, (*amounts)[i] + 1, size}, SizeDemand::When::Perhaps});
    }
  });
}

}  // namespace onnxsmith
