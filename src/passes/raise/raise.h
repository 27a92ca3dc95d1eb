#pragma once

#include "rewrite/driver.h"

namespace onnxsmith {

/// Rules that recognise a private operator in the primitive operators that spell it.
struct Recogniser {
  /// The private operator that comes out.
  std::string kind;
  Rules rules;
};

std::vector<Recogniser> norm_recognisers();
std::vector<Recogniser> activation_recognisers();

/// Rules that turn operators that came fused into private ones, so that lowering chooses their form too.
Rules adoption_rules();

}  // namespace onnxsmith
