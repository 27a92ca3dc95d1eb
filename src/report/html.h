#pragma once

#include "commands/model_report.h"

namespace onnxsmith {

/// One page that needs no other file. `facts` is what the command prints with `--json`.
std::string to_html(const std::string& title, const Json& facts, const std::vector<ModelReport>& models);

}  // namespace onnxsmith
