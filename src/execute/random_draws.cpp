#include "execute/random_draws.h"

#include "ops/schema.h"

namespace onnxsmith {

uint32_t number_draws(Model& model, uint32_t last) {
  for_each_node(model, [&](Node& node) { node.draw = is_random(node) ? ++last : 0; });
  return last;
}

SeededDraws::SeededDraws(const Model& model) {
  for_each_node(model, [&](Node& node) {
    if (node.draw == 0 || node.attribute("seed")) return;
    // Spread out, since generators with neighbouring seeds start with related numbers.
    const uint32_t seed = node.draw * 7919 % (1U << 24U);
    node.attributes.push_back(node.is("Dropout") ? Attribute::of_int("seed", seed)
                                                 : Attribute::of_float("seed", static_cast<float>(seed)));
    seeded_.push_back(&node);
  });
}

SeededDraws::~SeededDraws() {
  for (Node* node : seeded_) node->attributes.pop_back();
}

}  // namespace onnxsmith
