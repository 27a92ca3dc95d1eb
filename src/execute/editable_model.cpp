#include "execute/editable_model.h"

#include "analysis/assumptions.h"
#include "base/error.h"
#include "execute/loading.h"
#include "ir/names.h"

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

EditableModel::EditableModel(const Path& path, const std::function<void(Model&)>& prepare)
    : file_(load_prepared(path, prepare)) {}
EditableModel::EditableModel(ModelFile file) : file_(std::move(file)) {}

void EditableModel::open() {
  if (why_not_rewritable(model()).empty()) {
    // The user may name a tensor that nothing reads.
    rewriter_.disable("remove-dead-nodes");
    open_up(rewriter_);
    drop_uncalled_functions(model());
  }
  assign_names(model());
}

}  // namespace onnxsmith
