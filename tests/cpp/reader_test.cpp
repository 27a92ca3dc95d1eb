#include "base/error.h"
#include "io/onnx_decoder.h"
#include "io/onnx_encoder.h"
#include "io/text_format.h"
#include "ir/names.h"
#include "ops/schema.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

const std::string varied = R"((float[N,3] x, bool c) => (float[N,2] y)
    <float[3,2] w = {random}, int64[2] k = {-1, 2}, string[2] s = {"a", "b"}> {
  t = MatMul(x, w)
  u = local.Leak<slope = 0.5>(t)
  y = If(c) <then_branch = a () => (float[N,2] r) { r = Reshape(u, k) },
             else_branch = b () => (float[N,2] n) { n = Softmax<axis = 0>(u) }>
}
<domain: "local", opset_import: ["" : 17]>
Leak <slope> (i) => (o) { o = LeakyRelu<alpha: float = @slope>(i) })";

TEST(Reader, WhatIsWrittenReadsBackTheSame) {
  const std::string once = encode_model(parse_model(varied)).flatten();
  EXPECT_EQ(encode_model(decode_model(once)).flatten(), once);
  EXPECT_EQ(encode_model(decode_model(binary_from_text(text_from_binary(once)))).flatten(), once);
}

TEST(Reader, DamagedBytesAreRefusedOrRead) {
  const std::string whole = encode_model(parse_model(varied)).flatten();
  Random random(11);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = whole;
    if (round % 3 == 0) bytes.resize(random.between(1, std::ssize(whole)));
    for (int flips = round % 3; flips > 0; --flips)
      bytes[random.between(0, std::ssize(bytes) - 1)] = static_cast<char>(random.between(0, 255));
    try {
      Model model = decode_model(bytes);
      check_nodes(model);
      const Inference inference(model);
      assign_names(model);
      EXPECT_GT(encode_model(model).size(), 0U);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1500);
}

TEST(Reader, SortsNodesThatAreOutOfOrder) {
  const Model model = parse_model(R"((float[2] x, bool c) => (float[2] y) {
    y = If(c) <then_branch = a () => (float[2] r) { r = Abs(t) }, else_branch = b () => (float[2] n) { n = Neg(x) }>
    t = Relu(x) })");
  EXPECT_EQ(operators_of(*model.graph), "Relu If[Abs|Neg]");
}

}  // namespace
}  // namespace onnxsmith::test
