#include "pipeline/workpiece.h"

#include "analysis/assumptions.h"
#include "analysis/statistics.h"
#include "base/error.h"
#include "ir/names.h"
#include "pipeline/loading.h"

namespace onnxsmith {
namespace {

ModelFile load_prepared(const Path& path, const std::function<void(Model&)>& prepare) {
  ModelFile file = load_model(path);
  modernize_initializers(file.model);
  if (!prepare) return file;
  about_file(path, [&] {
    prepare(file.model);
    assumptions_of(file.model);  // refuses a damaged entry
  });
  return file;
}

}  // namespace

Workpiece::Workpiece(const Path& path, const std::function<void(Model&)>& prepare)
    : file_(load_prepared(path, prepare)) {}
Workpiece::Workpiece(ModelFile file) : file_(std::move(file)) {}

void Workpiece::open() {
  if (why_not_rewritable(model()).empty()) {
    // The user may name a tensor that nothing reads.
    rewriter_.disable("remove-dead-nodes");
    open_up(rewriter_);
    drop_uncalled_functions(model());
  }
  assign_names(model());
}

InputSource inputs_for(Workpiece& expendable, const Path& data, const Normalization& pixels, Runtime& runtime) {
  const auto sets = data.empty() ? std::vector<DataSet>{} : read_data_sets(data, pixels);
  InputSource inputs{.made_up_sets = sets_worth_running(take_statistics(expendable.model()).weight_bytes)};
  inputs.profile = profile_simplified(expendable.model(), expendable.inference(), runtime);
  for (const DataSet& set : sets) inputs.given.push_back(bind_data_set(set, inputs.profile));
  return inputs;
}

}  // namespace onnxsmith
