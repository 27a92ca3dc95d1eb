// ONNX Runtime's CPU kernels are the reference for the expansions: each model here is run fused, and then portable.

#include "support.h"

namespace onnxsmith::test {
namespace {

void expect_portable(const std::string& graph, int opset = 17) {
  const Optimized done = optimized(graph, {opset, "onnx"});
  EXPECT_EQ(done.model.opsets.version("com.microsoft"), 0) << graph;
  EXPECT_TRUE(done.result.warnings.empty()) << done.result.warnings.at(0).text;
}

TEST(Expansion, AttentionWithItsProjection) {
  const std::string graph = R"((float[B,S,8] x, int32[B,S] mask) => (float[B,S,8] y)
      <float[8,24] w = {random}, float[24] b = {random}> { y = com.microsoft.Attention<num_heads=2$more>(x, w, b$mask) })";
  for (const char* more : {"", ", unidirectional=1", ", scale=0.7"})
    expect_portable(with(graph, {{"more", more}, {"mask", ""}}));
  expect_portable(with(graph, {{"more", ""}, {"mask", ", mask"}}));
  expect_portable(R"((float[2,5,8] x) => (float[2,5,4] y)
      <float[8,20] w = {random}, float[20] b = {random}, int32[2] lengths = {3, 5}>
      { y = com.microsoft.Attention<num_heads=2, qkv_hidden_sizes=[8,8,4]>(x, w, b, lengths) })");
  expect_portable(R"((float[B,S,8] x, float[2,B,2,P,4] past) => (float[B,S,8] y, float[2,B,2,T,4] present)
      <float[8,24] w = {random}, float[24] b = {random}>
      { y, present = com.microsoft.Attention<num_heads=2, unidirectional=1>(x, w, b, "", past) })");
}

TEST(Expansion, MultiHeadAttention) {
  expect_portable(
      R"((float[B,S,8] q, float[B,T,8] k, float[B,T,4] v, int32[B,T] mask, float[1,2,S,T] bias) => (float[B,S,4] y)
      <float[20] b = {random}> { y = com.microsoft.MultiHeadAttention<num_heads=2>(q, k, v, b, mask, bias) })");
  expect_portable(R"((float[B,S,8] q, float[B,S,8] k, float[B,S,8] v, float[B,2,P,4] pk, float[B,2,P,4] pv)
      => (float[B,S,8] y, float[B,2,T,4] nk, float[B,2,T,4] nv)
      { y, nk, nv = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, v, "", "", "", pk, pv) })");
}

TEST(Expansion, GroupQueryAttention) {
  const std::string graph =
      R"((float[1,3,64] q, float[1,3,32] k, float[1,3,32] v, float[1,2,$past,16] pk, float[1,2,$past,16] pv)
      => (float[1,3,64] y) <int32[1] last = {6}, int32 total = {7}, float[9,8] cos = {random}, float[9,8] sin = {random}>
      { y, nk, nv = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2$more>(q, k, v, pk, pv, last, total$tables) })";
  for (const char* past : {"4", "9"}) {
    for (const char* more : {"", ", softcap=2.0", ", local_window_size=2"})
      expect_portable(with(graph, {{"past", past}, {"more", more}, {"tables", ""}}));
    for (const char* more : {", do_rotary=1", ", do_rotary=1, rotary_interleaved=1"})
      expect_portable(with(graph, {{"past", past}, {"more", more}, {"tables", ", cos, sin"}}));
  }
}

TEST(Expansion, RotaryEmbedding) {
  const std::string graph =
      R"((float[B,3,16] x, int64[B,3] places) => (float[B,3,16] y) <float[9,$pairs] cos = {random}, float[9,$pairs] sin = {random}>
      { y = com.microsoft.RotaryEmbedding<$attributes>(x, places, cos, sin) })";
  expect_portable(with(graph, {{"pairs", "4"}, {"attributes", "interleaved=0"}}));
  expect_portable(with(graph, {{"pairs", "2"}, {"attributes", "interleaved=1, num_heads=2, rotary_embedding_dim=4"}}));
}

TEST(Expansion, NormsAndProducts) {
  expect_portable(
      R"((float[B,S,8] x, float[B,S,8] skip) => (float[B,S,8] y, float[B,S,8] sum) <float[8] g = {random}, float[8] b = {random}>
      { y, "", "", sum = com.microsoft.SkipLayerNormalization(x, skip, g, b, b) })");
  expect_portable(R"((int32[B,4] ids, int32[B,4] kinds) => (float[B,4,8] y)
      <float[9,8] words = {random}, float[6,8] places = {random}, float[2,8] segments = {random}, float[8] g = {random}>
      { y, lengths = com.microsoft.EmbedLayerNormalization(ids, kinds, words, places, segments, g, g) })");
  expect_portable(
      R"((float[2,4,3] a, float[2,5,4] b) => (float[2,3,5] y) { y = com.microsoft.FusedMatMul<transA=1, transB=1, alpha=0.5>(a, b) })");
  expect_portable(R"((float[1,2,5,5] x) => (float[1,3,3,3] y) <float[3,2,3,3] w = {random}>
      { y = com.microsoft.FusedConv<activation="LeakyRelu", activation_params=[0.2]>(x, w) })");
}

TEST(Expansion, KeepsWhatTheTargetRuns) {
  const std::string graph =
      R"((float[B,S,8] q) => (float[B,S,8] y) { y = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(q, q, q) })";
  EXPECT_EQ(after(graph, {17, "cuda"}), "MultiHeadAttention");
  // DirectML ignores the flag, so the mask becomes a bias.
  const Optimized done = optimized(graph, {17, "dml"});
  for (const Node& node : *done.model.graph) EXPECT_EQ(node.attribute("unidirectional"), nullptr);
}

}  // namespace
}  // namespace onnxsmith::test
