#include "base/text.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

TEST(Casts, MergeOnlyWhenTheFirstLosesNothing) {
  const auto chain = [](const char* from, int middle, const char* to, int last) {
    return after(text("({}[4,4] x) => ({}[4,4] y) {{ t = Cast<to = {}>(x)  u = Cast<to = {}>(t)  y = Transpose(u) }}",
                      from, to, middle, last));
  };
  EXPECT_EQ(chain("float", 11, "float", 1), "Transpose");
  EXPECT_EQ(chain("int32", 7, "float", 1), "Cast Transpose");
  EXPECT_EQ(chain("float", 6, "float", 1), "Cast Cast Transpose");
  EXPECT_EQ(chain("float", 10, "float", 1), "Cast Cast Transpose");
  EXPECT_EQ(chain("int64", 9, "int64", 7), "Cast Cast Transpose");
  EXPECT_EQ(after("(int32[2] x, float[1] like) => (float[2] y) { y = CastLike(x, like) }"), "Cast");
}

TEST(Reshapes, ChainsMerge) {
  EXPECT_EQ(after("(float[N,3] x) => (float[1,N,3,1] y) <int64[1] a = {0}, int64[1] b = {-1}> { t = Unsqueeze(x, a)  y "
                  "= Unsqueeze(t, b) }"),
            "Unsqueeze");
  EXPECT_EQ(after("(float[2,6] x) => (float[3,2,2] y) <int64[2] a = {3,4}, int64[3] b = {0,2,-1}> { t = Reshape(x, a)  "
                  "y = Reshape(t, b) }"),
            "Reshape");
  EXPECT_EQ(
      after("(float[N,3] x) => (float[N,3] y) <int64[1] a = {1}> { t = Unsqueeze(x, a)  u = Flatten(t)  y = Relu(u) }"),
      "Relu");
}

TEST(Transposes, Compose) {
  EXPECT_EQ(after("(float[2,3,4] x) => (float[4,2,3] y) { t = Transpose<perm = [1,2,0]>(x)  y = Transpose<perm = "
                  "[1,2,0]>(t) }"),
            "Transpose");
  EXPECT_EQ(after("(float[2,3] x) => (float[2,3] y) { t = Transpose(x)  u = Transpose(t)  y = Relu(u) }"), "Relu");
}

TEST(Slices, RandomPairsCompose) {
  Random random(5);
  int merged = 0;
  for (int round = 0; round < 60; ++round) {
    std::string constants = "int64[1] axis = {0}";
    for (const char* n : {"1", "2"}) {
      const int64_t step = random.between(0, 3) == 0 ? random.between(-2, -1) : random.between(1, 2);
      constants += text(", int64[1] s{0} = {{{1}}}, int64[1] e{0} = {{{2}}}, int64[1] t{0} = {{{3}}}", n,
                        step > 0 ? random.between(-1, 3) : random.between(-3, 14),
                        step > 0 ? random.between(3, 16) : random.between(-16, 1), step);
    }
    const std::string left =
        after(text("(float[{}] x) => (float[M] y, float[K] x) <{}> {{ t = Slice(x, s1, e1, axis, t1)  y = Slice(t, s2, "
                   "e2, axis, t2) }}",
                   round % 2 == 0 ? "12" : "N", constants));
    merged += left == "Slice" ? 1 : 0;
  }
  EXPECT_GT(merged, 20);
}

TEST(Slices, ASecondReaderStopsTheMerge) {
  EXPECT_EQ(after("(float[9] x) => (float[6] t, float[5] y) <int64[1] a = {1}, int64[1] b = {7}> { t = Slice(x, a, b)  "
                  "y = Slice(t, a, b) }"),
            "Slice Slice");
}

const std::string bounds =
    "<int64[1] z = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] three = {3}, int64[1] end = {99}>";

TEST(Slices, CutThroughAConcatWithinOnePart) {
  const auto cut = [](const std::string& range) {
    return after("(float[N,2] a, float[N,3] b) => (float[N,M] y) " + bounds +
                 "{ j = Concat<axis = 1>(a, b)  t = Slice(j, " + range + ", one)  y = Relu(t) }");
  };
  EXPECT_EQ(cut("two, end"), "Relu");
  EXPECT_EQ(cut("three, end"), "Slice Relu");
  EXPECT_EQ(cut("one, three"), "Concat Slice Relu");
}

TEST(Concats, RejoinNeighboursInOrderOnly) {
  const auto joined = [](const std::string& parts) {
    return after("(float[N,4] x) => (float[N,4] y) " + bounds +
                 "{ a = Slice(x, z, two, one)  b = Slice(x, two, end, one)  j = Concat<axis = 1>(" + parts +
                 ")  y = Relu(j) }");
  };
  EXPECT_EQ(joined("a, b"), "Relu");
  EXPECT_EQ(joined("b, a"), "Slice Slice Concat Relu");
  EXPECT_EQ(
      after("(float[N,4] x) => (float[N,4] y) { a, b = Split<axis = 1>(x)  j = Concat<axis = -1>(a, b)  y = Relu(j) }"),
      "Relu");
  EXPECT_EQ(after("(float[2,4] x) => (float[4,2] y) { a, b = Split<axis = 1>(x)  y = Concat<axis = 0>(a, b) }"),
            "Split Concat");
}

TEST(Concats, FlattenAlongOneAxisAndDropEmptyParts) {
  EXPECT_EQ(after("(float[N,2] a, float[N,0] e) => (float[N,6] y) { t = Concat<axis = 1>(a, e, a)  y = Concat<axis = "
                  "-1>(t, a) }"),
            "Concat");
  EXPECT_EQ(after("(float[2,2] a) => (float[4,4] y) { t = Concat<axis = 1>(a, a)  y = Concat<axis = 0>(t, t) }"),
            "Concat Concat");
}

}  // namespace
}  // namespace onnxsmith::test
