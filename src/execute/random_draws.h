#pragma once

#include "ir/model.h"

namespace onnxsmith {

/// Numbers the random operators of a freshly read model. Rewrites carry the numbers along. Returns the last.
uint32_t number_draws(Model& model, uint32_t last = 0);

/// Gives each numbered operator the seed that belongs to its number, for as long as this object lives.
class SeededDraws {
 public:
  explicit SeededDraws(const Model& model);
  SeededDraws(const SeededDraws&) = delete;
  SeededDraws& operator=(const SeededDraws&) = delete;
  ~SeededDraws();

  /// Whether the model needed any seed.
  bool any() const { return !seeded_.empty(); }

 private:
  std::vector<Node*> seeded_;
};

}  // namespace onnxsmith
