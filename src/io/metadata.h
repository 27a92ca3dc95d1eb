#pragma once

#include <map>
#include <optional>

#include "ir/model.h"

namespace onnxsmith {

// The metadata_props of models and nodes, which travel in their Extras.

using Metadata = std::map<std::string, std::string>;

Metadata metadata_of(const Model& model);
Metadata metadata_of(const Node& node);

/// Without a value, removes the entry.
void set_metadata(Model& model, const std::string& key, const std::optional<std::string>& value);

}  // namespace onnxsmith
