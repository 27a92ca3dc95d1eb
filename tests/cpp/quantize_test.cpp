#include "base/error.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

using Adjust = std::function<void(QuantizeOptions&)>;

/// As `onnxsmith quantize`. Four bits cost a single layer about a tenth; a wrong layout would cost everything.
Optimized in_int4(const std::string& graph, const Adjust& adjust = {}, const std::string& target = "cpu") {
  const auto bend = [&](Goal& goal) {
    goal.quantize->takes_any_size = false;
    if (adjust) adjust(*goal.quantize);
  };
  Optimized done = optimized(
      graph, {17, target, [](Request& request) { request.add("max_error", "0.25"); }, bend, command::quantize});
  EXPECT_EQ(done.result.failure, "");
  return done;
}

std::string left(const std::string& graph, const Adjust& adjust = {}, const std::string& target = "cpu") {
  return operators_of(*in_int4(graph, adjust, target).model.graph);
}

const std::string layer = "(float[N,45] x) => (float[N,7] y) <float[45,7] w = {random}> { y = MatMul(x, w) }";

TEST(Quantize, WorksInEveryFormat) {
  for (int form = 0; form < 12; ++form) {
    const Adjust adjust = [&](QuantizeOptions& options) {
      options.format = {form % 2 == 0 ? 4 : 8, 16 << (form / 4), form / 2 % 2 == 0};
    };
    EXPECT_EQ(left(layer, adjust), "MatMulNBits");
    EXPECT_EQ(left(layer, adjust, "onnx"), "DequantizeLinear MatMul");
  }
}

TEST(Quantize, TakesGemmWithAllItsOptions) {
  EXPECT_EQ(left(R"((float[32,N] x) => (float[N,5] y) <float[5,32] w = {random}, float[5] b = {random}>
      { y = Gemm<transA=1, transB=1, alpha=0.5, beta=2.0>(x, w, b) })"),
            "Transpose MatMulNBits Mul Mul Add");
}

TEST(Quantize, StoresSharedWeightsOnceAndEntersSubgraphs) {
  const Optimized done =
      in_int4(R"((float[N,32] x, bool c) => (float[N,32] y) <float[32,32] w = {random}> { h = MatMul(x, w)
      y = If(c) <then_branch = a() => (float[N,32] r) { r = MatMul(h, w) }, else_branch = b() => (float[N,32] s) <float[32,32] u = {random}> { s = MatMul(h, u) }> })");
  EXPECT_EQ(operators_of(*done.model.graph), "MatMulNBits If[MatMulNBits|MatMulNBits]");
  EXPECT_EQ(done.result.after.weight_bytes, 2 * (32 * 16 + 32 * 4));
}

TEST(Quantize, LeavesWhatIsNoWeight) {
  EXPECT_EQ(left("(float[N,32] x, float[32,4] w) => (float[N,4] y) { y = MatMul(x, w) }"), "MatMul");
  EXPECT_EQ(left("(float[32,N] x) => (float[4,N] y) <float[4,32] w = {random}> { y = MatMul(w, x) }"), "MatMul");
  const Optimized flat = in_int4("(float[N,1] x) => (float[N,8] y) <float[1,8] w = {random}> { y = MatMul(x, w) }");
  EXPECT_EQ(flat.result.quantization->skipped.at(0).reason, "it would not shrink");
  EXPECT_EQ(left(layer, {}, "dml"), "MatMul");
}

TEST(Quantize, TakesTheProjectionOutOfFusedAttention) {
  EXPECT_EQ(
      left(R"((float[B,S,32] x, int32[B,S] mask) => (float[B,S,8] y) <float[32,24] w = {random}, float[24] b = {random}>
      { y = com.microsoft.Attention<num_heads=2, scale=0.05>(x, w, b, mask) })"),
      "MatMulNBits Slice Slice Slice MultiHeadAttention");
}

TEST(Quantize, StoresATiedEmbeddingOnce) {
  const std::string tied = R"((int64[B,S] ids) => (float[B,S,9] y) <float[9,$K] table = {random}>
      { e = Gather(table, ids)  t = Transpose(table)  y = MatMul(e, t) })";
  for (const int bits : {4, 8}) {
    const Adjust adjust = [&](QuantizeOptions& options) {
      options = {.format = {bits, 32, bits == 4}, .takes_embeddings = true};
    };
    const Optimized done = in_int4(with(tied, {{"K", "64"}}), adjust);
    EXPECT_EQ(operators_of(*done.model.graph), "Reshape GatherBlockQuantized MatMulNBits");
    EXPECT_EQ(done.result.quantization->by_bits.at(bits), 1);
    EXPECT_EQ(left(with(tied, {{"K", "40"}}), adjust), "Reshape Slice GatherBlockQuantized MatMulNBits");
    EXPECT_EQ(
        left("(int64[N] ids) => (float[N,40] y) <float[9,40] table = {random}> { y = Gather(table, ids) }", adjust),
        "GatherBlockQuantized");
  }
  EXPECT_EQ(left(with(tied, {{"K", "64"}})), "Gather Transpose MatMul");
  EXPECT_EQ(left(with(tied, {{"K", "64"}}), [](QuantizeOptions& options) { options.included = {"*"}; }),
            "Gather MatMulNBits");
}

TEST(Quantize, RefusesWhatAKernelGetsWrong) {
  const auto check = [](const char* target, int64_t block) {
    check_quantize_options({.format = {4, block}}, find_target(target));
  };
  EXPECT_NO_THROW(check("cpu", 256));
  for (const int64_t block : {8, 48, 512}) EXPECT_THROW(check("cpu", block), InputError);
  EXPECT_THROW(check("cuda", 256), InputError);
  EXPECT_THROW(check_quantize_options({.takes_embeddings = true}, find_target("dml")), InputError);
}

TEST(Loss, MeasuresLogits) {
  const auto output = [](const std::vector<double>& values) {
    return std::vector<Output>{{"y", {Tensor::from_doubles(ElementType::Float, {2, 2}, values)}}};
  };
  LossMeter meter({"y"});
  meter.add(output({3, 4, 1, 0}), output({13, 14, 0, 1}));
  const OutputLoss loss = meter.losses().at(0);
  EXPECT_NEAR(loss.relative_error, std::sqrt(202.0 / 26), 1e-9);
  EXPECT_NEAR(loss.cosine, 95 / std::sqrt(26.0 * 366), 1e-9);
  EXPECT_NEAR(loss.logits->divergence, std::tanh(0.5) / 2, 1e-6);
  EXPECT_EQ(loss.logits->agreement, 0.5);
}

}  // namespace
}  // namespace onnxsmith::test
