#pragma once

#include "passes/raise/raise.h"

namespace onnxsmith {

std::vector<Recogniser> recognisers();

/// The names that `--disable` takes.
std::vector<std::string> rule_names();
/// Those among them that are choices within lowering, and have no edits of their own.
std::vector<std::string> lowering_choices();

}  // namespace onnxsmith
