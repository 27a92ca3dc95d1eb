#include "compile/npu/parts.h"

#include <algorithm>

#include "base/text.h"
#include "passes/npu/placement.h"

namespace onnxsmith {
namespace {

double work_in(const Graph& graph, const NpuLimits& limits) {
  double work = 0;
  for (const Node& node : graph) work += work_of(node, limits);
  return work;
}

/// The vendor's runtime takes over what merely falls to the CPU.
bool suits_npu(const Model& part, const std::vector<Misfit>& overflows, const NpuLimits& limits) {
  const auto is_barred = [&](const Node& node) {
    const auto is_it = [&](const Misfit& misfit) {
      return misfit.node->output() && misfit.node->output()->name == node.output()->name;
    };
    return node.output() && std::ranges::any_of(overflows, is_it);
  };
  return work_in(*part.graph, limits) > 0 && std::ranges::none_of(*part.graph, is_barred) &&
         !std::ranges::contains(limits.misfits_of(part), Misfit::Effect::Fails, &Misfit::effect);
}

}  // namespace

std::string why_unfit_for_npu(const Compilation& work) {
  using enum Misfit::Effect;
  const NpuLimits limits{*work.plan.target.chip, work.state.size_sets};
  if (work.plan.request.flag("allow_misfits") || work.state.result.npu->is_split) return "";
  if (std::string open = why_sizes_are_open(*work.model.graph, limits); !open.empty()) return open;
  for (const auto& [where, effect, reason, kind] : work.state.result.npu->after.misfits) {
    // The compiler itself has the last word on what it takes, but it does not see an overflow.
    if (effect == Overflows || (effect == Fails && !work.plan.compiles_for_npu()))
      return text("the {} {} on the {}: {}. --split auto leaves such nodes to the CPU", where,
                  effect == Fails ? "fails" : "overflows", limits.chip.name, reason);
  }
  return "";
}

std::vector<Piece> split_for_npu(Compilation& work) {
  const NpuLimits limits{*work.plan.target.chip, work.state.size_sets};
  std::vector<Piece> pieces;
  std::vector<bool> is_on_npu;
  if (work.plan.splits_by_itself()) {
    std::vector<Misfit> misfits = limits.misfits_of(work.model);
    misfits.append_range(work.npu.overflows);
    const Placement placement = place_on_devices(work.model, misfits, limits);
    pieces = split_by_owners(work.model, placement.owners, placement.is_on_npu.size());
    is_on_npu = placement.is_on_npu;
  } else {
    pieces = split_into_pieces(work.model, work.npu.tensors, "--split");
    const Words for_cpu = split(work.plan.request.word("cpu_parts"), ",");
    for (const Piece& piece : pieces)
      is_on_npu.push_back(!std::ranges::contains(for_cpu, std::ssize(is_on_npu) + 1, parse_integer) &&
                          suits_npu(piece.model, work.npu.overflows, limits));
  }
  const double all = work_in(*work.model.graph, limits);
  for (size_t i = 0; i < pieces.size(); ++i) {
    const double share =
        all > 0 ? work_in(*pieces[i].model.graph, limits) / all : 1.0 / static_cast<double>(pieces.size());
    work.state.result.npu->parts.push_back({{}, is_on_npu[i], take_statistics(pieces[i].model).nodes, share});
  }
  return pieces;
}

}  // namespace onnxsmith
