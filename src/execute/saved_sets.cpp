#include "execute/saved_sets.h"

#include "base/text.h"

namespace onnxsmith {

void SavedSets::save(const std::string& group, size_t number, const Feeds& feeds) const {
  std::vector<NamedTensor> tensors;
  for (const auto& [name, tensor] : feeds) tensors.push_back({tensor, name});
  write_test_tensors(tensors, scratch_.path(group) / text("test_data_set_{}", number), "input");
}

std::vector<DataSet> SavedSets::read(const std::string& group) const {
  return std::filesystem::exists(scratch_.path(group)) ? read_data_sets(scratch_.path(group)) : std::vector<DataSet>{};
}

}  // namespace onnxsmith
