#include "compile/samples.h"

#include "base/error.h"
#include "base/links.h"
#include "execute/loading.h"
#include "inputs/synthetic_inputs.h"

namespace onnxsmith {

Path samples_beside(const Path& model) {
  Path folder = Path(model).replace_extension(".samples");
  refuse_outside_links(folder, model.parent_path());
  return folder;
}

bool fit_model(const std::vector<DataSet>& sets, const Path& model, const Pins& pins) {
  ModelFile file = load_model(model);
  about_file(model, [&] { pin_sizes(file.model, pins); });
  const InputProfile profile = profile_inputs(file.model, Inference(file.model));
  try {
    for (const DataSet& set : sets) bind_data_set(set, profile);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

Path fitting_samples(const Path& model, const Pins& pins) {
  const Path folder = samples_beside(model);
  return std::filesystem::is_directory(folder) && fit_model(read_data_sets(folder), model, pins) ? folder : Path();
}

}  // namespace onnxsmith
