// A libFuzzer target for the reader that $READER names. `make fuzz` runs it.

#include <cstdlib>

#include "base/error.h"
#include "readers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxsmith;
  static const std::string name = std::getenv("READER");
  static const test::Reader reader = test::readers().at(name);
  const Path path = Path("inputs") / name;
  static const auto file = [&] {
    std::filesystem::create_directories(path.parent_path());
    std::filesystem::remove(path);
    return File::create(path, path);
  }();
  file->write(0, std::as_bytes(std::span(data, size)));
  std::filesystem::resize_file(path, size);
  try {
    reader(path);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
