#include <algorithm>
#include <map>

#include "support.h"

namespace onnxsmith::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using Parts = std::map<std::string, std::string>;

const Setting cpu{.target = "cpu"};
const Setting standard{.opset = 23};

/// Two heads of width 8. Each part of the block can be spelled otherwise.
std::string block(Parts parts) {
  parts.insert({{"inputs", ""},
                {"outputs", ""},
                {"project", "q3 = MatMul(x, wq)  kp = MatMul(x, wk)  k3 = Add(kp, b)  v3 = MatMul(x, wv)"},
                {"heads", R"(q4 = Reshape(q3, split)  k4 = Reshape(k3, split)  v4 = Reshape(v3, split)
                             q = Transpose<perm = [0,2,1,3]>(q4)  k = Transpose<perm = [0,2,1,3]>(k4)  v = Transpose<perm = [0,2,1,3]>(v4))"},
                {"scores", "kt = Transpose<perm = [0,1,3,2]>(k)  raw = MatMul(q, kt)  s = Mul(raw, scale)"},
                {"mask", "m = Identity(s)"},
                {"softmax", "p = Softmax(m)"},
                {"context", "c = MatMul(p, v)  ct = Transpose<perm = [0,2,1,3]>(c)  y = Reshape(ct, merge)"}});
  return with(R"((float[B,S,16] x$inputs) => (float[B,S,16] y$outputs)
      <float[16,16] wq = {random}, float[16,16] wk = {random}, float[16,16] wv = {random}, float[16] b = {random},
       float[16,48] wqkv = {random}, float[16,8] wk1 = {random}, float[16,8] wv1 = {random}, float[8] gain = {positive},
       float[4] rates = {positive}, float[2] rates2 = {positive}, float scale = {0.3}, float zero = {0}, float one = {1},
       float lowest = {-3.4028235e38}, float minus_inf = {-inf}, float big = {-10000}, float small = {-3},
       int64[4] split = {0,0,-1,8}, int64[3] merge = {0,0,16}, int64[2] middle = {1,2}, int64[1] a0 = {0}, int64[1] a1 = {1},
       int64[1] a2 = {2}, int64[1] a3 = {3}, int64[1] a4 = {4}, int64[1] a8 = {8}, int64 i0 = {0}, int64 i1 = {1}, int64 i2 = {2}> {
    $project  $heads  $scores  $mask  $softmax  $context })",
              parts);
}

const std::string padding_input = ", int64[B,S] mask";
const std::string keep = "m4 = Unsqueeze(mask, middle)  keep = Cast<to = 9>(m4) ";
const std::string causal =
    R"(shape = Shape(k)  total = Gather(shape, i2)  qs = Shape(x)  n = Gather(qs, i1)  before = Sub(total, n)
  keys = Range(i0, total, i1)  rows = Range(before, total, i1)  column = Unsqueeze(rows, a1)  seen = LessOrEqual(keys, column) )";

/// Runs on a mask with left padding, holes and an empty row.
Setting on_hard_masks(Setting setting, const Scratch& scratch) {
  std::filesystem::create_directories(scratch.path("test_data_set_0"));
  Random random(2);
  std::vector<double> x(size_t{3} * 4 * 16);
  std::ranges::generate(x, [&] { return random.between(-99, 99) / 99.0; });
  save_tensor(Tensor::from_doubles(ElementType::Float, {3, 4, 16}, x), scratch.path("test_data_set_0/input_0.pb"));
  save_tensor(Tensor::vector({0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 0, 0}).reshaped({3, 4}),
              scratch.path("test_data_set_0/input_1.pb"));
  setting.adjust = [&](auto& request) { request.add("data", scratch.path("test_data_set_0")); };
  return setting;
}

std::string why_not(const Parts& parts) {
  const AttentionCensus census = optimized(block(parts), cpu).result.attention;
  return census.fused == 0 && census.misses.size() == 1 ? census.misses[0].reason : "fused";
}

TEST(Attention, HasNoLayoutLeftAndOneProjectionWhereThatIsFaster) {
  EXPECT_EQ(after(block({}), cpu), "MatMul MatMul Add MatMul MultiHeadAttention");
  EXPECT_EQ(after(block({}), standard), "MatMul Add Split Attention");
  EXPECT_THAT(after(block({})), HasSubstr("Softmax"));
}

TEST(Attention, ShortSequencesGetTheFormThatHoldsItsProjection) {
  EXPECT_EQ(after(block({}), {.target = "cpu", .adjust = [](auto& request) { request.set("dims", {"S=9"}); }}),
            "Attention");
}

TEST(Attention, IsFoundBehindAConvolutionThatLeavesNothingOfShortInputs) {
  const std::string graph = R"((float[B,1,S] sound) => (float[B,?,16] y)
      <float[16,1,400] w = {random}, int64[4] heads = {0,0,2,8}, int64[3] merge = {0,0,16}, float small = {0.01}> {
    f = Conv<strides = [320]>(sound, w)  g = Mul(f, small)  x = Transpose<perm = [0,2,1]>(g)  r = Reshape(x, heads)
    q = Transpose<perm = [0,2,1,3]>(r)  k = Transpose<perm = [0,2,3,1]>(r)  s = MatMul(q, k)  p = Softmax(s)
    c = MatMul(p, q)  t = Transpose<perm = [0,2,1,3]>(c)  y = Reshape(t, merge) })";
  EXPECT_THAT(after(graph, cpu), HasSubstr("MultiHeadAttention"));
}

TEST(Attention, IsFoundHoweverItIsSpelled) {
  const std::vector<Parts> spellings{
      {{"scores",
        "qs = Mul(q, scale)  kt = Transpose<perm = [0,1,3,2]>(k)  ks = Div(kt, scale)  raw = MatMul(qs, ks)  s = "
        "Mul(scale, raw)"}},
      {{"scores", R"(s = Einsum<equation = "bihd,bjhd->bhij">(q4, k4))"},
       {"context", R"(c = Einsum<equation = "bhij,bjhd->bihd">(p, v4)  y = Reshape(c, merge))"}},
      {{"scores", "qt = Transpose<perm = [0,1,3,2]>(q)  s = MatMul(k, qt)"},
       {"softmax", "p = Softmax<axis = 2>(m)"},
       {"context",
        "vt = Transpose<perm = [0,1,3,2]>(v)  c = MatMul(vt, p)  ct = Transpose<perm = [0,3,1,2]>(c)  y = Reshape(ct, "
        "merge)"}},
      {{"softmax", "top = ReduceMax<axes = [3]>(m)  lowered = Sub(m, top)  p = Softmax(lowered)"}},
      {{"project", "all = MatMul(x, wqkv)  q3, k3, v3 = Split<axis = 2>(all)"}},
      {{"project", "all = MatMul(x, wqkv)  by_head = Constant<value_ints = [0,0,2,3,8]>()  r = Reshape(all, by_head)"},
       {"heads", "t = Transpose<perm = [3,0,2,1,4]>(r)  q = Gather(t, i0)  k = Gather(t, i1)  v = Gather(t, i2)"}},
  };
  for (const Parts& parts : spellings) {
    const std::string products = parts.contains("project") ? "MatMul Split" : "MatMul MatMul Add MatMul";
    EXPECT_EQ(after(block(parts), cpu), products + " MultiHeadAttention") << block(parts);
  }
}

TEST(Attention, TakesANegativeScaleAScalePerHeadAndASpelledOutSoftmax) {
  for (const Parts& parts :
       std::vector<Parts>{{{"scores", "qs = Mul(q, small)  kt = Transpose<perm = [0,1,3,2]>(k)  s = MatMul(qs, kt)"}},
                          {{"mask", "each = Unsqueeze(rates2, middle)  m = Mul(each, s)"}},
                          {{"softmax", "e = Exp(m)  sum = ReduceSum(e, a3)  p = Div(e, sum)"}}}) {
    EXPECT_THAT(after(block(parts), standard), EndsWith("Attention")) << block(parts);
  }
  EXPECT_THAT(after(block({{"softmax", "e = Exp(m)  sum = ReduceSum(s, a3)  p = Div(e, sum)"}}), standard),
              HasSubstr("Exp"));
}

TEST(Attention, APromiseAboutPaddingCoversOnlyPaddingMasks) {
  const Setting unpadded{.target = "cpu", .adjust = [](auto& request) { request.add("assume", "no-padding"); }};
  EXPECT_THAT(after(block({{"inputs", padding_input}, {"mask", keep + "m = Where(keep, s, lowest)"}}), unpadded),
              Not(HasSubstr("Where")));
  EXPECT_THAT(after(block({{"inputs", ", bool[B,1,S,S] keep"}, {"mask", "m = Where(keep, s, lowest)"}}), unpadded),
              HasSubstr("Where"));
  const Parts by_id{{"inputs", ", int64[B,S] ids"},
                    {"mask", "i4 = Unsqueeze(ids, middle)  pad = Equal(i4, i2)  m = Where(pad, lowest, s)"}};
  EXPECT_THAT(after(block(by_id), unpadded), HasSubstr("Where"));
}

TEST(Attention, CrossAttentionSharesOneProjectionForKeysAndValues) {
  const Parts cross{{"inputs", ", float[B,L,16] z"},
                    {"project", "q3 = MatMul(x, wq)  k3 = MatMul(z, wk)  v3 = MatMul(z, wv)"}};
  EXPECT_EQ(after(block(cross), standard), "MatMul MatMul Split Attention");
  EXPECT_EQ(after(block(cross), cpu), "MatMul MatMul MatMul MultiHeadAttention");
}

TEST(Attention, QueriesForStoredKeysAreScaledAheadOfTheKernel) {
  const Parts stored{{"inputs", ", float[B,2,T,8] k, float[B,2,T,8] v"},
                     {"project", "q3 = MatMul(x, wq)"},
                     {"heads", "q4 = Reshape(q3, split)  q = Transpose<perm = [0,2,1,3]>(q4)"}};
  EXPECT_EQ(after(block(stored), cpu), "MatMul Mul MultiHeadAttention");
  EXPECT_THAT(after(block(stored), {.target = "cuda"}), Not(HasSubstr(" Mul ")));
}

TEST(Attention, MatchesForEveryMaskAndFill) {
  const Scratch scratch;
  for (const std::string& mask :
       {keep + "m = Where(keep, s, lowest)", keep + "m = Where(keep, s, big)",
        keep + "t = Where(keep, s, big)  m = Div(t, scale)",
        keep + causal + "t = Where(seen, s, big)  m = Where(keep, t, big)",
        keep + "add = Where(keep, zero, big)  early = Add(add, s)  m = Mul(early, scale)",
        keep + causal + "t = Where(seen, s, lowest)  add = Where(keep, zero, lowest)  m = Add(t, add)",
        keep + causal + "both = And(seen, keep)  add = Where(both, zero, lowest)  m = Add(s, add)"}) {
    for (const Setting& setting : {cpu, standard}) {
      EXPECT_THAT(after(block({{"inputs", padding_input}, {"mask", mask}}), on_hard_masks(setting, scratch)),
                  EndsWith(" Attention"))
          << mask;
    }
  }
}

TEST(Attention, AGuardedDeadRowGivesZeros) {
  const Scratch scratch;
  for (const auto& [fill, guard] :
       Parts{{"minus_inf", "bad = IsNaN(w)  p = Where(bad, zero, w)"}, {"lowest", "p = Where(keep, w, zero)"}}) {
    const Parts parts{{"inputs", padding_input},
                      {"mask", keep + with("m = Where(keep, s, $fill)", {{"fill", fill}})},
                      {"softmax", "w = Softmax(m)  " + guard}};
    EXPECT_THAT(after(block(parts), on_hard_masks(cpu, scratch)), AllOf(HasSubstr("Attention"), EndsWith("Mul")));
  }
}

TEST(Attention, OnlyAProvenCausalMaskBecomesAFlag) {
  EXPECT_EQ(after(block({{"mask", causal + "m = Where(seen, s, minus_inf)"}}), cpu), "Attention");
  EXPECT_EQ(after(block({{"mask", causal + "m = Where(seen, s, minus_inf)"}}), standard), "MatMul Add Split Attention");
  const std::string window =
      "far = Sub(column, i2)  near = Greater(keys, far)  band = And(seen, near)  m = Where(band, s, minus_inf)";
  EXPECT_THAT(after(block({{"mask", causal + window}}), cpu), AllOf(HasSubstr("Where"), EndsWith("Attention")));
  EXPECT_THAT(after(block({{"mask", causal + "add = Where(seen, zero, small)  m = Add(s, add)"}}), cpu),
              HasSubstr("Where"));
  EXPECT_THAT(after(block({{"mask", causal + "m = Where(seen, lowest, s)"}}), cpu), HasSubstr("Where"));
}

TEST(Attention, SaysWhyItIsNotFused) {
  EXPECT_THAT(why_not({{"outputs", ", float[B,2,S,S] p"}}), HasSubstr("weights are an output"));
  EXPECT_THAT(why_not({{"softmax", "p = Softmax<axis = 2>(m)"}}), HasSubstr("does not run over the keys"));
  EXPECT_THAT(why_not({{"mask", "m = Relu(s)"}}), HasSubstr("Relu node"));
  EXPECT_THAT(why_not({{"mask", causal + "m = Where(seen, s, small)"}}), HasSubstr("replaces masked scores with -3"));
  EXPECT_THAT(why_not({{"inputs", padding_input},
                       {"mask", keep + "t = Tanh(s)  capped = Div(t, scale)  m = Where(keep, capped, lowest)"}}),
              HasSubstr("tanh"));
}

/// One key and value head for both query heads, with a cache.
Parts decoder() {
  return {
      {"inputs", ", float[B,1,P,8] past_k, float[B,1,P,8] past_v, int64[B,T] mask"},
      {"outputs", ", float[B,1,L,8] k, float[B,1,L,8] v"},
      {"project", "q3 = MatMul(x, wq)  k3 = MatMul(x, wk1)  v3 = MatMul(x, wv1)"},
      {"heads",
       R"(q4 = Reshape(q3, split)  q = Transpose<perm = [0,2,1,3]>(q4)  new_k = Unsqueeze(k3, a1)  new_v = Unsqueeze(v3, a1)
                       k = Concat<axis = 2>(past_k, new_k)  v = Concat<axis = 2>(past_v, new_v))"},
      {"mask", keep + causal + "both = And(seen, keep)  add = Where(both, zero, lowest)  m = Add(s, add)"}};
}

TEST(Attention, TakesTheCacheAndSharedHeads) {
  for (const Setting& setting : {cpu, standard}) {
    const auto [result, model] = optimized(block(decoder()), setting);
    EXPECT_EQ(result.attention.fused, 1);
    EXPECT_THAT(model.graph->outputs()[1]->producer()->kind(), EndsWith("Attention"));
    EXPECT_THAT(operators_of(*model.graph), Not(HasSubstr("GroupQuery")));
  }
  EXPECT_THAT(after(block(decoder()), {.target = "cpu", .adjust = [](auto& request) { request.set("dims", {"P=0"}); }}),
              HasSubstr("MultiHeadAttention"));
}

TEST(Attention, GroupQueryAttentionNeedsRightPaddingAndStatesItsLimits) {
  const Setting padded{.target = "cpu", .adjust = [](auto& request) { request.add("assume", "right-padded"); }};
  const auto [result, model] = optimized(block(decoder()), padded);
  EXPECT_THAT(operators_of(*model.graph), EndsWith("GroupQueryAttention"));
  EXPECT_THAT(result.assumptions, AllOf(Contains(HasSubstr("ones and then zeros")),
                                        Contains(HasSubstr("the batch size is 1 or there is one new token"))));
  Parts bidirectional = decoder();
  bidirectional["mask"] = keep + "m = Where(keep, s, lowest)";
  EXPECT_THAT(after(block(bidirectional), padded), Not(HasSubstr("GroupQuery")));
}

const std::string padded_causal = keep + causal + "both = And(seen, keep)  add = Where(both, zero, lowest) ";
const std::string capping = "t = Tanh(s)  capped = Div(t, scale) ";

TEST(Attention, CappedScoresAreFusedWhereRowsThatAreMaskedWholeStayTheSame) {
  const Scratch scratch;
  const auto capped = [&](const std::string& mask) {
    return after(block({{"inputs", padding_input}, {"mask", capping + mask}}), on_hard_masks(cpu, scratch));
  };
  EXPECT_THAT(capped(causal + "m = Where(seen, capped, lowest)"), EndsWith("GroupQueryAttention"));
  EXPECT_THAT(capped(padded_causal + "m = Add(capped, add)"),
              AllOf(HasSubstr("GroupQueryAttention"), HasSubstr("ReduceMean")));
  // Here such a row attends to some later keys and not to others.
  EXPECT_THAT(
      capped(keep + causal + "a = Where(seen, capped, lowest)  add = Where(keep, zero, lowest)  m = Add(a, add)"),
      HasSubstr("Softmax"));
}

TEST(Attention, AWindowMayHideEveryTokenFromPadding) {
  const Scratch scratch;
  Setting setting = on_hard_masks(cpu, scratch);
  save_tensor(Tensor::vector({1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0}).reshaped({3, 4}),
              scratch.path("test_data_set_0/input_1.pb"));
  for (const char* name : {"test_data_set_0/input_2.pb", "test_data_set_0/input_3.pb"})
    save_tensor(Tensor::filled(ElementType::Float, {3, 1, 0, 8}, 0), scratch.path(name));
  setting.adjust = [with_data = setting.adjust](auto& request) {
    with_data(request);
    request.add("assume", "right-padded");
  };
  Parts parts = decoder();
  parts["inputs"] = ", int64[B,T] mask, float[B,1,P,8] past_k, float[B,1,P,8] past_v";
  parts["mask"] = keep + causal + R"(far = Sub(column, i2)  near = Greater(keys, far)  band = And(seen, near)
                                     both = And(band, keep)  add = Where(both, zero, lowest)  m = Add(s, add))";
  EXPECT_THAT(after(block(parts), setting), HasSubstr("GroupQueryAttention"));
}

TEST(Attention, PositionsForRotaryAnglesAreNoPaddingMask) {
  Parts parts = decoder();
  parts["inputs"] += ", int64[B,S] places";
  parts["outputs"] += ", float[B,S] wave";
  parts["mask"] += " at = Cast<to = 1>(places)  angle = Mul(at, scale)  wave = Cos(angle)";
  const Setting padded{.target = "cpu", .adjust = [](auto& request) { request.add("assume", "right-padded"); }};
  EXPECT_THAT(optimized(block(parts), padded).result.assumptions,
              AllOf(Contains(HasSubstr("'mask' holds")), Not(Contains(HasSubstr("'places' holds")))));
}

/// The Softmax gets one more column, as in gpt-oss.
Parts with_sinks(Parts parts, Parts spelling = {}) {
  spelling.insert({{"column", "each = Unsqueeze(rates2, middle)  sinks = Expand(each, rows_shape)"},
                   {"joined", "all = Concat<axis = -1>(m, sinks)"},
                   {"cut", "p = Slice(w, a0, last, a3)"}});
  parts["softmax"] = with(R"(q_shape = Shape<end = 3>(q)  rows_shape = Concat<axis = 0>(q_shape, a1)  $column  $joined
      top = ReduceMax<axes = [-1]>(all)  lowered = Sub(all, top)  w = Softmax(lowered)  last = Neg(a1)  $cut)",
                          spelling);
  return parts;
}

TEST(Attention, SinksAreFusedForEveryKernel) {
  const Scratch scratch;
  const Parts masked = with_sinks({{"inputs", padding_input}, {"mask", padded_causal + "m = Add(s, add)"}});
  EXPECT_THAT(after(block(masked), on_hard_masks(cpu, scratch)), EndsWith("GroupQueryAttention"));
  EXPECT_THAT(after(block(masked), on_hard_masks({.target = "cuda"}, scratch)), EndsWith("MultiHeadAttention"));
  EXPECT_THAT(after(block(with_sinks({})), cpu), EndsWith("MultiHeadAttention"));
  const Setting newer{.adjust = [](auto& request) { request.add("opset", "23"); }};
  EXPECT_THAT(after(block(masked), on_hard_masks({}, scratch)), HasSubstr("Softmax"));
  EXPECT_THAT(after(block(with_sinks(decoder())), newer), HasSubstr(" Attention"));
  const Setting older{.target = "cpu", .adjust = [](auto& request) { request.add("runtime_version", "1.22"); }};
  EXPECT_THAT(after(block(masked), older), EndsWith("MultiHeadAttention"));
}

TEST(Attention, SinksWithACacheLimitTheBatchOnlyIfPromised) {
  const auto [result, model] = optimized(block(with_sinks(decoder())), cpu);
  EXPECT_THAT(operators_of(*model.graph), HasSubstr("MultiHeadAttention"));
  EXPECT_THAT(result.assumptions, Not(Contains(HasSubstr("the batch size is 1"))));
  const Setting padded{.target = "cpu", .adjust = [](auto& request) { request.add("assume", "right-padded"); }};
  EXPECT_THAT(after(block(with_sinks(decoder())), padded), EndsWith("GroupQueryAttention"));
}

TEST(Attention, SinksMayComeFirstBeSharedOrHaveBeenFolded) {
  const Parts first{{"joined", "all = Concat<axis = 3>(sinks, m)"},
                    {"cut", "end = Constant<value_ints = [9223372036854775807]>()  p = Slice(w, a1, end, a3)"}};
  EXPECT_THAT(after(block(with_sinks({}, first)), cpu), EndsWith("MultiHeadAttention"));
  EXPECT_THAT(after(block(with_sinks({}, {{"column", "sinks = Expand(scale, rows_shape)"}})), cpu),
              EndsWith("MultiHeadAttention"));
  const Setting pinned{.target = "cpu", .adjust = [](auto& request) { request.set("dims", {"B=2", "S=3"}); }};
  EXPECT_THAT(after(block(with_sinks({})), pinned), EndsWith("MultiHeadAttention"));
}

TEST(Attention, SinksGoWithCappedScores) {
  const Scratch scratch;
  const Parts both =
      with_sinks({{"inputs", padding_input}, {"mask", capping + padded_causal + "m = Add(capped, add)"}});
  EXPECT_THAT(after(block(both), on_hard_masks(cpu, scratch)), EndsWith("GroupQueryAttention"));
  for (const char* target : {"dml", "webgpu", "openvino"}) {
    EXPECT_THAT(after(block(both), on_hard_masks({.target = target}, scratch)),
                AllOf(HasSubstr("Tanh"), HasSubstr("Softmax Slice")));
  }
}

TEST(Attention, AnotherExtraColumnIsNoSink) {
  EXPECT_THAT(why_not(with_sinks({}, {{"column", "sinks = Slice(q, a0, a1, a3)"}})), HasSubstr("sinks differ"));
  const Parts wrong_cut{{"cut", "end = Constant<value_ints = [9223372036854775807]>()  p = Slice(w, a1, end, a3)"}};
  EXPECT_THAT(why_not(with_sinks({}, wrong_cut)), HasSubstr("Concat"));
}

TEST(Attention, AKernelWithSinksIsSpelledOutForOtherTargets) {
  const std::string graph = R"((float[1,3,16] q, float[1,3,8] k, float[1,3,8] v) => (float[1,3,16] y)
      <int32[1] last = {2}, int32 total = {3}, float[2] sinks = {-1, 2}> {
    y, pk, pv = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1, softcap = 2.0$more>(
        q, k, v, , , last, total$sinks) })";
  for (const Parts& parts :
       {Parts{{"more", ""}, {"sinks", ", , , , , sinks"}}, Parts{{"more", ", smooth_softmax = 1"}, {"sinks", ""}}})
    EXPECT_THAT(after(with(graph, parts)), HasSubstr("Softmax Slice"));
}

TEST(Attention, NormsAndJoinedStreamsNeedNoTranspose) {
  const Parts normed{{"scores",
                      "qn = LayerNormalization(q, gain)  kn = LayerNormalization(k, gain)  kt = Transpose<perm = "
                      "[0,1,3,2]>(kn)  s = MatMul(qn, kt)"}};
  EXPECT_THAT(after(block(normed), cpu), AllOf(EndsWith("MultiHeadAttention"), Not(HasSubstr("Transpose"))));
  const Parts joint{{"inputs", ", float[B,L,2,8] z"},
                    {"scores", R"(zt = Transpose<perm = [0,2,1,3]>(z)  e = Exp(z)  et = Transpose<perm = [0,2,1,3]>(e)
                                  kj = Concat<axis = 2>(zt, k)  vj = Concat<axis = 2>(et, v)  kt = Transpose<perm = [0,1,3,2]>(kj)  s = MatMul(q, kt))"},
                    {"context", "c = MatMul(p, vj)  ct = Transpose<perm = [0,2,1,3]>(c)  y = Reshape(ct, merge)"}};
  EXPECT_EQ(optimized(block(joint), cpu).result.attention.fused, 1);
}

TEST(Attention, IsFusedInsideBranches) {
  EXPECT_EQ(after(R"((float[B,S,4] x, bool c) => (float[B,S,4] y) { y = If(c) <
      then_branch = a () => (float[B,S,4] r) { t = Transpose<perm = [0,2,1]>(x)  s = MatMul(x, t)  p = Softmax(s)  r = MatMul(p, x) },
      else_branch = b () => (float[B,S,4] n) { n = Neg(x) }> })",
                  cpu),
            "If[MultiHeadAttention|Neg]");
}

/// Rotates the queries by angles that are `rates` times an input.
std::string rotated(const std::string& rates, const std::string& rotation, const Setting& setting = cpu) {
  const std::string angles = "at = Unsqueeze(position, a3)  angle = Mul(at, " + rates + ") ";
  return after(block({{"inputs", ", float[B,1,S] position"},
                      {"scores", angles + rotation + " kt = Transpose<perm = [0,1,3,2]>(k)  s = MatMul(turned, kt)"}}),
               setting);
}

const std::string halves =
    R"(cos = Cos(both)  sin = Sin(both)  first, second = Split<axis = 3$n>($x)  minus = Neg(second)
  swap = Concat<axis = -1>(minus, first)  l = Mul($x, cos)  r = Mul(sin, swap)  $y = Add(l, r) )";

TEST(Rotary, InHalvesPartialAndInterleaved) {
  const std::string twice = "both = Concat<axis = 3>(angle, angle) ";
  const auto is_fused = AllOf(HasSubstr("RotaryEmbedding"), Not(HasSubstr("Transpose")), Not(HasSubstr("Neg")));
  EXPECT_THAT(rotated("rates", twice + with(halves, {{"x", "q"}, {"y", "turned"}, {"n", ""}})), is_fused);
  EXPECT_THAT(
      rotated("rates", twice + with(halves, {{"x", "q"}, {"y", "turned"}, {"n", ", num_outputs = 2"}}), standard),
      is_fused);
  EXPECT_THAT(rotated("rates2", twice + "front = Slice(q, a0, a4, a3)  rest = Slice(q, a4, a8, a3)" +
                                    with(halves, {{"x", "front"}, {"y", "part"}, {"n", ""}}) +
                                    "turned = Concat<axis = 3>(part, rest)"),
              is_fused);
  EXPECT_THAT(
      rotated("rates",
              R"(cos = Cos(angle)  sin = Sin(angle)  even = Slice(q, a0, a8, a3, a2)  odd = Slice(q, a1, a8, a3, a2)
    ec = Mul(even, cos)  os = Mul(odd, sin)  oc = Mul(odd, cos)  es = Mul(even, sin)  l = Sub(ec, os)  r = Add(es, oc)
    lu = Unsqueeze(l, a4)  ru = Unsqueeze(r, a4)  pairs = Concat<axis = 4>(lu, ru)  to = Shape(q)  turned = Reshape(pairs, to))"),
      is_fused);
}

TEST(Rotary, IsSpelledOutAgainWhereTheTargetLacksTheType) {
  const Setting halves_only{.target = "cpu", .bend = [](Goal& goal) {
                              for (Kernel& kernel : goal.target.kernels) kernel.types = {ElementType::Float16};
                            }};
  const std::string partial =
      "both = Concat<axis = 3>(angle, angle)  front = Slice(q, a0, a4, a3)  rest = Slice(q, a4, a8, a3)" +
      with(halves, {{"x", "front"}, {"y", "part"}, {"n", ""}}) + "turned = Concat<axis = 3>(part, rest)";
  EXPECT_THAT(rotated("rates2", partial, halves_only),
              AllOf(HasSubstr("Sub"), HasSubstr("Softmax"), Not(HasSubstr("Rotary"))));
}

TEST(Rotary, NeedsTheSameAngleForBothOfAPair) {
  EXPECT_THAT(rotated("gain", "both = Identity(angle) " + with(halves, {{"x", "q"}, {"y", "turned"}, {"n", ""}})),
              Not(HasSubstr("RotaryEmbedding")));
}

TEST(Embedding, ASumOfLookupsAndItsNormBecomeOneNode) {
  const auto embedded = [](const std::string& outputs) {
    return after(with(R"((int64[B,S] ids) => (float[B,S,4] y$outputs)
        <float[9,4] words = {random}, float[2,4] segments = {random}, float[30,4] places = {random}, float[4] g = {random}, int64 i0 = {0}, int64 i1 = {1}> {
      late = Greater(ids, i1)  kinds = Cast<to = 7>(late)
      shape = Shape(ids)  n = Gather(shape, i1)  at = Range(i0, n, i1)  p = Gather(places, at)  w = Gather(words, ids)  k = Gather(segments, kinds)
      t = Add(p, w)  sum = Add(t, k)  y = LayerNormalization<epsilon = 0.1>(sum, g, g) })",
                      {{"outputs", outputs}}),
                 cpu);
  };
  EXPECT_THAT(embedded(""), EndsWith("EmbedLayerNormalization"));
  EXPECT_THAT(embedded(", float[B,S,4] sum"), Not(HasSubstr("Embed")));
}

TEST(Embedding, AWideOneIsKeptFromTheSlowKernels) {
  const std::string wide = R"((int64[2,3] ids, int64[2,3] kinds) => (float[2,3,256] y)
      <float[9,256] words = {random}, float[9,256] segments = {random}, float[256] g = {random}> {
    w = Gather(words, ids)  k = Gather(segments, kinds)  sum = Add(w, k)  y = LayerNormalization(sum, g, g) })";
  const auto older = [](auto& request) { request.add("runtime_version", "1.26"); };
  EXPECT_EQ(after(wide, {.target = "cpu"}), "Gather Gather Sum LayerNormalization");
  EXPECT_THAT(after(wide, {.target = "cpu", .adjust = older}), EndsWith("EmbedLayerNormalization"));
  EXPECT_THAT(after(wide, {.target = "cuda"}), EndsWith("EmbedLayerNormalization"));
}

}  // namespace
}  // namespace onnxsmith::test
