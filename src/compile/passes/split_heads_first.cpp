#include "compile/compilation.h"
#include "ops/operands.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

constexpr const char* rule = "split-heads-first";

/// The simplifier turns keys at rank 3, which is the cheaper Transpose unless the attention kernel takes it over.
bool split_heads_first(Node& product, Rewriter& rewriter) {
  const Value* keys = product.input(1);
  const Node* split = keys->rank() == 4 ? sole_producer(keys, "Reshape") : nullptr;
  const Node* turn = split ? sole_producer(split->input(0), "Transpose") : nullptr;
  if (!turn || transpose_permutation(*turn) != Ints{0, 2, 1} || turn->input(0)->rank() != 3) return false;
  const Dims& from = *turn->input(0)->facts.shape;
  const Dims& to = *keys->facts.shape;
  if (from[0] != to[0] || from[1] != to[3] || to[1].constant() < 1 || to[2].constant() < 1) return false;
  const Builder b(rewriter);
  Value* heads = b.reshape(turn->input(0), {0, 0, to[1].constant().value(), to[2].constant().value()});
  return rewriter.set_input(product, 1, b.transpose(heads, {0, 2, 3, 1}));
}

}  // namespace

extern const Pass split_heads_first_pass{
    rule, "lay keys out as the runtime's own attention kernel reads them",
    [](const Plan& plan, const Model&) { return plan.optimizes() && plan.target.fuses_plain_attention; },
    [](Compilation& work) { apply_rules(work.rewriter, {{rule, {"MatMul"}, Exactness::Exact, split_heads_first}}); },
    [] { return Words{rule}; }};

}  // namespace onnxsmith
