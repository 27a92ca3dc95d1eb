#pragma once

// Speed, size and quality, and the variants that --precision auto has tried.

#include "commands/optimize_folder.h"
#include "io/json_file.h"

namespace onnxsmith {

struct Headline {
  std::string speed;
  std::string size;
  std::string quality;
};

/// `models` are those that it is about.
Headline headline_of(const Assessment& assessment, const std::vector<const OptimizeResult*>& models);
std::string to_text(const Headline& headline);
std::string to_text(const Tradeoff& tradeoff);

void add_figures(Json& json, const Assessment& assessment, const std::vector<const OptimizeResult*>& models,
                 const std::optional<Tradeoff>& tradeoff);

}  // namespace onnxsmith
