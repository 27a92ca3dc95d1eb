#pragma once

#include <unordered_set>

#include "ir/model.h"

namespace onnxsmith {

/// The nodes that choose objects by their scores: NonMaxSuppression, TopK, and a comparison whose result picks rows.
/// Beside those, ArgMax and ArgMin count too, since they give the objects their classes. So does the Sigmoid
/// that ends a map of probabilities, to which the caller applies the threshold, and what rounds the kept boxes to whole
/// pixels or levels.
std::unordered_set<const Node*> find_selections(const Model& model);

/// Whether a TopK chooses experts for each token: its picks decide how many rows a Split gives to each.
bool is_router(const Node& node);
/// The Split that gives a product only the rows of its expert, which may be none; else null.
const Node* dispatch_to(const Node& product);

}  // namespace onnxsmith
