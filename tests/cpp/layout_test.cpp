#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "inputs/size_solver.h"
#include "ops/operands.h"
#include "passes/simplify/simplify.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

/// A shape as lists of factors. Sizes are primes, so that "B", "S" and numbers can be told apart by value.
using Factored = std::vector<std::vector<int64_t>>;
constexpr int64_t b_size = 5;
constexpr int64_t s_size = 7;

int64_t size_of(const Ints& factors) { return element_count(factors).value(); }

/// Writes random chains as ONNX text, with the symbolic sizes taken from the input `sizes`.
class ChainWriter {
 public:
  ChainWriter(Random& random, bool symbolic) : random_(random), symbolic_(symbolic) {
    if (symbolic) shape_ = {{b_size}, {s_size}};
    for (int64_t axes = random.between(symbolic ? 1 : 2, symbolic ? 2 : 4); axes > 0; --axes) {
      shape_.emplace_back(random.between(0, 2));
      std::ranges::generate(shape_.back(), [&] { return random.between(2, 3); });
    }
    std::vector<std::string> dims;
    for (const Ints& axis : shape_)
      dims.push_back(size_of(axis) == b_size ? "B" : (size_of(axis) == s_size ? "S" : std::to_string(size_of(axis))));
    input_ = join(dims, ",");
  }

  std::string write(int64_t length) {
    for (int64_t i = 0; i < length; ++i) {
      const int64_t kind = random_.between(0, 6);
      const std::string call =
          kind < 3 ? transpose() : (kind < 5 ? reshape(i) : (kind == 5 ? unsqueeze(i) : flatten()));
      body_ += text("v{} = {}\n", i + 1, with(call, {{"x", text("v{}", i)}}));
    }
    const std::string sizes = symbolic_ ? "b = Shape<end = 1>(v0)  s = Shape<start = 1, end = 2>(v0)\n" : "";
    return text("(float[{}] v0) => (v{}) {{ {}{} }}", input_, length, sizes, body_);
  }

 private:
  std::string transpose() {
    const Factored before = shape_;
    std::vector<std::string> order;
    for (size_t i = 0; const int64_t axis : random_.permutation(std::ssize(shape_))) {
      shape_[i++] = before[axis];
      order.push_back(std::to_string(axis));
    }
    return "Transpose<perm = [" + join(order, ",") + "]>($x)";
  }

  /// Mostly cuts that keep the order of the factors, sometimes ones that no view can express.
  std::string reshape(int64_t step) {
    Ints factors = shape_ | std::views::join | std::ranges::to<Ints>();
    if (factors.size() > 1 && random_.between(0, 7) == 0) std::swap(factors.front(), factors.back());
    shape_ = {{}};
    for (const int64_t factor : factors) {
      if (random_.between(0, 1) == 0 && shape_.size() < 6) shape_.emplace_back();
      shape_.back().push_back(factor);
    }
    std::vector<std::string> pieces;
    for (Ints axis : shape_) {
      std::string name = text("p{}_{}", step, pieces.size());
      const bool has_b = std::erase(axis, b_size) > 0;
      const bool has_s = std::erase(axis, s_size) > 0;
      body_ += text("{} = Constant<value_ints = [{}]>()\n", name, size_of(axis));
      if (has_b) body_ += text("{0}b = Mul({0}, b)\n", std::exchange(name, name + "b"));
      if (has_s) body_ += text("{0}s = Mul({0}, s)\n", std::exchange(name, name + "s"));
      pieces.push_back(name);
    }
    body_ += text("t{} = Concat<axis = 0>({})\n", step, join(pieces, ","));
    return text("Reshape($x, t{})", step);
  }

  std::string unsqueeze(int64_t step) {
    const auto one = std::ranges::find(shape_, Ints{});
    const bool removes = one != shape_.end() && shape_.size() > 1;
    const int64_t axis = removes ? one - shape_.begin() : random_.between(0, std::ssize(shape_));
    if (removes) shape_.erase(one);
    if (!removes) shape_.emplace(shape_.begin() + axis);
    body_ += text("t{} = Constant<value_ints = [{}]>()\n", step, axis);
    return text("{}($x, t{})", removes ? "Squeeze" : "Unsqueeze", step);
  }

  std::string flatten() {
    const int64_t axis = random_.between(0, std::ssize(shape_));
    shape_ = {shape_ | std::views::take(axis) | std::views::join | std::ranges::to<Ints>(),
              shape_ | std::views::drop(axis) | std::views::join | std::ranges::to<Ints>()};
    return text("Flatten<axis = {}>($x)", axis);
  }

  Random& random_;
  bool symbolic_;
  Factored shape_;
  std::string input_;
  std::string body_;
};

/// A plain interpreter of the operators in these graphs, which knows nothing of inference or views.
Tensor interpret(const Value* value, const Tensor& input) {
  if (value->is_input()) return input;
  if (value->constant()) return *value->constant();
  const Node& node = *value->producer();
  if (node.is("Constant")) return constant_node_tensor(node).value();
  Tensor x = interpret(node.input(0), input);
  const Ints y = node.input(1) ? interpret(node.input(1), input).integers() : Ints{};
  Ints dims = x.dims();
  if (node.is("Identity")) return x;
  if (node.is("Shape"))
    return Tensor::vector({dims.begin() + node.int_or("start", 0), dims.begin() + node.int_or("end", x.rank())});
  if (node.is("Gather")) return Tensor::vector({x.integers().at(y[0])});
  if (node.is("Mul")) return Tensor::vector({x.integers()[0] * y[0]});
  if (node.is("Concat")) {
    Ints all;
    for (const Value* part : node.inputs()) all.append_range(interpret(part, input).integers());
    return Tensor::vector(all);
  }
  if (node.is("Transpose")) {
    const Ints order = node.ints_or("perm");
    const Ints from = x.integers();
    Ints to(from.size());
    for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = x.dims()[order[axis]];
    Ints strides;
    for (const int64_t axis : order) strides.push_back(size_of({x.dims().begin() + axis + 1, x.dims().end()}));
    for (size_t i = 0; i < to.size(); ++i) {
      int64_t position = 0;
      for (size_t axis = dims.size(), rest = i; axis-- > 0; rest /= dims[axis])
        position += rest % dims[axis] * strides[axis];
      to[i] = from[position];
    }
    return Tensor::from_integers(x.type(), dims, to);
  }
  if (node.is("Flatten")) dims = {size_of({dims.begin(), dims.begin() + node.int_or("axis", 1)}), -1};
  if (node.is("Reshape")) dims = y;
  for (size_t axis = 0; node.is("Reshape") && axis < dims.size(); ++axis)
    dims[axis] = dims[axis] == 0 ? x.dims().at(axis) : dims[axis];
  for (const int64_t axis : node.is("Unsqueeze") ? y : Ints{}) dims.insert(dims.begin() + axis, 1);
  for (const int64_t axis : node.is("Squeeze") ? Ints(y.rbegin(), y.rend()) : Ints{}) dims.erase(dims.begin() + axis);
  std::ranges::replace(dims, -1, x.count() / std::abs(std::ranges::fold_left(dims, int64_t{1}, std::multiplies{})));
  return x.reshaped(dims);
}

std::vector<const Node*> chain_of(const Model& model) {
  std::vector<const Node*> chain;
  for (const Node* node = model.graph->outputs()[0]->producer(); node; node = node->input(0)->producer())
    chain.push_back(node);
  return chain;
}

TEST(Layouts, RandomChainsKeepEveryElementInItsPlace) {
  constexpr int rounds = 3000;
  Random random(9);
  int shortest = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string graph = ChainWriter(random, round % 2 == 1).write(random.between(2, 7));
    const Model original = parse_model(graph);
    Model model = parse_model(graph);
    Inference inference(model);
    Rewriter rewriter(model, inference);
    simplify(rewriter, simplify_rules([](const Node&, const Opsets&) { return std::nullopt; }));

    // Other sizes than the ones that the chain was written for.
    Ints dims;
    for (const Dim dim : *model.graph->inputs()[0]->facts.shape)
      dims.push_back(dim.constant().value_or(random.between(1, 4)));
    Ints counting(size_of(dims));
    std::ranges::iota(counting, 0);
    const Tensor input = Tensor::from_integers(ElementType::Int32, dims, counting);
    ASSERT_TRUE(interpret(model.graph->outputs()[0], input) == interpret(original.graph->outputs()[0], input)) << graph;

    const auto chain = chain_of(model);
    const auto transposes = std::ranges::count(chain, "Transpose", &Node::kind);
    ASSERT_LE(transposes, std::ranges::count(chain_of(original), "Transpose", &Node::kind)) << graph;
    shortest += chain.size() <= 3 && transposes <= 1 ? 1 : 0;
  }
  EXPECT_GT(shortest, rounds * 9 / 10);
}

TEST(Layouts, TheTransposeGetsTheLowestRank) {
  const auto [result, model] = optimized(
      R"((float[B,6,20] x) => (float[B,20,6] y) <int64[5] fine = {0,2,3,4,5}, int64[3] back = {0,120,1}, int64[3] last = {0,20,6}> {
    a = Reshape(x, fine)  t = Transpose<perm = [0,3,4,1,2]>(a)  u = Reshape(t, back)  y = Reshape(u, last) })");
  EXPECT_EQ(operators_of(*model.graph), "Transpose");
  EXPECT_EQ((*model.graph->begin()).ints_or("perm"), (Ints{0, 2, 1}));
}

TEST(Layouts, ATransposeBecomesAComputedReshapeOnlyWhereThatCanSayZero) {
  const std::string graph = "(float[1,A,A,1] x) => (float[1,A,1,A] y) { y = Transpose<perm = [0,1,3,2]>(x) }";
  EXPECT_EQ(after(graph, {.opset = 13}), "Transpose");
  EXPECT_THAT(after(graph, {.opset = 14}), testing::EndsWith("Reshape"));
}

TEST(Layouts, AChainWithNoShorterFormStays) {
  EXPECT_EQ(after("(float[2,3] x) => (float[2,3] y) <int64[2] s = {2,3}> { a = Transpose(x)  b = Reshape(a, s)  c = "
                  "Transpose(b)  y = Reshape(c, s) }"),
            "Transpose Reshape Transpose Reshape");
}

std::string sandwich(const std::string& middle, const std::string& more_outputs = "") {
  return with(
      R"((float[B,3,4] x, float[B,3,4] z, float[B,4,3] plain) => (float[B,3,4] y$more) <float[3] g = {random}, float k = {2}> {
    t = Transpose<perm = [0,2,1]>(x)  u = Transpose<perm = [0,2,1]>(z)  $middle  y = Transpose<perm = [0,2,1]>(m) })",
      {{"middle", middle}, {"more", more_outputs}});
}

TEST(Transposes, CancelAcrossElementwiseOperators) {
  EXPECT_EQ(after(sandwich("s = Sigmoid(t)  p = Mul(s, t)  q = Mul(p, g)  r = Pow(k, q)  m = Add(r, u)")),
            "Sigmoid Mul Mul Pow Add");
  EXPECT_EQ(after(sandwich("m = Add(t, plain)")), "Transpose Add");
  EXPECT_EQ(after(sandwich("m = Relu(t)", ", float[B,4,3] m")), "Transpose Relu Transpose");
  EXPECT_EQ(after(sandwich("m = Softmax(t)")), "Transpose Softmax Transpose");
  EXPECT_EQ(after("(float[2,3] a, float[2,3] b) => (float[3,4] y) { t = Transpose(a)  u = Transpose(b)  y = "
                  "Concat<axis = 1>(t, u) }"),
            "Concat Transpose");
}

TEST(Transposes, FoldIntoProductsAndWeights) {
  EXPECT_EQ(after("(float[3,2] a, float[3,4] b) => (float[2,4] y) { t = Transpose(a)  y = MatMul(t, b) }"), "Gemm");
  EXPECT_EQ(after(R"((float[B,5,3] x) => (float[B,5,4] y) <float[4,3] w = {random}> {
    t = Transpose<perm = [0,2,1]>(x)  p = MatMul(w, t)  y = Transpose<perm = [0,2,1]>(p) })"),
            "MatMul");
  EXPECT_EQ(
      after(
          R"((float[B,S,3] x) => (float[B,S,6] y) <float[3,6] w = {random}, float[6] b = {random}, int64[4] pairs = {0,0,2,3}, int64[3] flat = {0,0,6}> {
    p = MatMul(x, w)  q = Add(p, b)  r = Reshape(q, pairs)  t = Transpose<perm = [0,1,3,2]>(r)  y = Reshape(t, flat) })"),
      "MatMul Add");
}

}  // namespace
}  // namespace onnxsmith::test
