#include <algorithm>

#include "base/error.h"
#include "compile/compilation.h"
#include "execute/loading.h"
#include "ir/names.h"
#include "passes/simplify/simplify.h"
#include "passes/surgery/cutting.h"
#include "passes/surgery/lookup.h"
#include "passes/surgery/piece_builder.h"

namespace onnxsmith {
namespace {

void mark(Compilation& work) {
  Model& model = work.model;
  const NpuLimits limits{*work.plan.target.chip, work.state.size_sets};
  const Words cuts = work.plan.request.words("split");
  work.npu.own_outputs = model.graph->ports.size();
  if (why_not_rewritable(model).empty()) open_up(work.rewriter);
  work.state.result.npu = {.before = fit_of(model, limits), .is_split = !cuts.empty()};
  if (const std::string open = why_sizes_are_open(*model.graph, limits);
      !open.empty() && (work.plan.compiles_for_npu() || work.plan.splits_by_itself()))
    refuse("{}", open);
  if (cuts.empty() || work.plan.splits_by_itself()) return;
  assign_names(model);
  const TensorIndex index(model);
  for (const std::string& cut : cuts) {
    std::vector<size_t>& places = work.npu.marks.emplace_back();
    for (Value* tensor : index.get_all({cut}, "--split")) {
      check_cut(*tensor, "--split");
      const Values& outputs = model.graph->outputs();
      places.push_back(std::ranges::find(outputs, tensor) - outputs.begin());
      if (places.back() == outputs.size())
        model.graph->add_output(tensor, {tensor->name, declaration_at_edge(*tensor)});
    }
  }
}

}  // namespace

extern const Pass mark_npu_cuts_pass{.name = "mark-npu-cuts",
                                     .summary = "list what does not fit the NPU, and keep the tensors of --split",
                                     .applies = for_npu,
                                     .run = mark,
                                     .takes_any_model = true};

}  // namespace onnxsmith
