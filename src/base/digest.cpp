#include "base/digest.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace onnxsmith {

std::string digest_of_text(std::string_view characters) {
  const XXH128_hash_t hash = XXH3_128bits(characters.data(), characters.size());
  return text("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string digest_of_file(const Path& path) {
  constexpr uint64_t chunk = uint64_t{1} << 20U;
  const auto file = File::open(path);
  const uint64_t size = file->size();
  std::vector<std::string> digests((size + chunk - 1) / chunk);
  parallel_for(digests.size(), [&](size_t i) {
    thread_local std::string bytes;
    bytes.resize(std::min(chunk, size - i * chunk));
    file->read(i * chunk, std::as_writable_bytes(std::span(bytes)));
    digests[i] = digest_of_text(bytes);
  });
  return digest_of_text(join(digests, ""));
}

}  // namespace onnxsmith
