#pragma once

#include "algebra/size_sets.h"
#include "ir/model.h"

namespace onnxsmith {

/// Sizes that the user fixes, as typed.
struct Pins {
  /// "NAME=1x3x224x224". Commas work too, "?" leaves an axis as it is, and a lone input needs no name.
  std::vector<std::string> shapes;
  /// "batch=1", or several with commas between.
  std::vector<std::string> dims;
  /// Whether a name may have several sizes, as in "sequence=64,128". It then stays open.
  bool takes_sets = false;

  bool empty() const { return shapes.empty() && dims.empty(); }
};

/// Writes the sizes into the declarations of the model's inputs. A named size is pinned wherever it occurs, except in
/// an input that has a shape of its own.
void pin_sizes(Model& model, const Pins& pins);

/// The first of each list of sizes, the second of each, and so on. None when there is no list.
SizeSets size_sets_of(const Pins& pins);

}  // namespace onnxsmith
