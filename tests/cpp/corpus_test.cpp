#include "../fuzz/readers.h"
#include "base/error.h"
#include "support.h"

namespace onnxsmith::test {
namespace {

TEST(Corpus, GoodFilesAreReadAndBadOnesRefused) {
  for (const auto& [name, reader] : readers()) {
    for (const Path& file : std::filesystem::directory_iterator(Path(SOURCE_ROOT) / "tests/fuzz/corpus" / name)) {
      if (file.filename().string().starts_with("bad-")) {
        EXPECT_THROW(reader(file), InputError) << file;
      } else {
        EXPECT_NO_THROW(reader(file)) << file;
      }
    }
  }
}

}  // namespace
}  // namespace onnxsmith::test
