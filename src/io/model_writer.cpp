#include "io/model_writer.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "base/parallel.h"
#include "io/model_reader.h"
#include "io/onnx_decoder.h"
#include "io/onnx_encoder.h"
#include "io/text_format.h"
#include "tensor/lazy_source.h"
#include "tensor/stack.h"

namespace onnxsmith {
namespace {

/// Protobuf's limit is 2 GiB, and ONNX's checker stops at 2,000,000,000 bytes.
constexpr uint64_t largest_message = 2'000'000'000;

struct Chunk {
  const Layout::Placement* placement;
  uint64_t offset;
  uint64_t size;
  size_t turn;
};

void write_chunk(File& file, const Chunk& chunk) {
  const auto& [start, tensor] = *chunk.placement;
  const FileRange* range = tensor.source().file_range();
  if (range && file.copy_from(*range->file, range->offset + chunk.offset, start + chunk.offset, chunk.size)) return;
  const Buffer buffer(chunk.size);
  tensor.read(chunk.offset, buffer.span());
  file.write(start + chunk.offset, buffer.span());
}

/// Every byte has its place beforehand, so the order in which threads finish changes nothing.
void stream(File& file, const Layout& layout, const Progress& progress) {
  constexpr uint64_t copy_bytes = uint64_t{8} << 20U;
  // A byproduct waits until the threads are done with what makes it.
  const size_t delay = 3 * static_cast<size_t>(thread_count());
  std::deque<Layout::Placement> pieces;
  std::vector<Chunk> chunks;
  size_t turn = 0;
  // After each part of the last tensor that is no byproduct.
  std::vector<size_t> ends;
  for (const auto& [start, whole] : layout.placements) {
    const std::vector<Tensor> parts = parts_of_stack(whole);
    ends.resize(parts.size(), turn);
    for (size_t i = 0; i < parts.size(); ++i) {
      const TensorSource& source = parts[i].source();
      const uint64_t size = parts[i].byte_size();
      const uint64_t step = source.file_range() ? copy_bytes : source.chunk_bytes();
      pieces.push_back({start + i * size, parts[i]});
      for (uint64_t at = 0; at < size; at += step)
        chunks.push_back(
            {&pieces.back(), at, std::min(step, size - at), source.is_byproduct() ? ends[i] + delay : turn++});
      if (!source.is_byproduct()) ends[i] = turn;
    }
  }
  std::ranges::stable_sort(chunks, {}, &Chunk::turn);
  std::atomic<uint64_t> written = 0;
  parallel_for(chunks.size(), [&](size_t i) {
    write_chunk(file, chunks[i]);
    progress("writing", static_cast<double>(written += chunks[i].size) / static_cast<double>(layout.size));
  });
}

void write_message(const Message& message, const Path& path, const Path& shown_as, const Progress& progress) {
  if (message.size() > largest_message) {
    throw FileError(shown_as, "the graph with its string and sparse tensors exceeds protobuf's limit of 2 GB");
  }
  const auto file = File::create(path, shown_as);
  file->reserve(message.size());
  const auto bytes = std::as_bytes(std::span(message.bytes()));
  Layout layout;
  size_t copied = 0;
  for (const auto& [position, tensor] : message.holes()) {
    file->write(layout.size, bytes.subspan(copied, position - copied));
    layout.placements.push_back({layout.size + position - copied, tensor});
    layout.size = layout.placements.back().offset + tensor.byte_size();
    copied = position;
  }
  file->write(layout.size, bytes.subspan(copied));
  stream(*file, layout, progress);
}

/// Returns whether it wrote a data file.
bool write_binary(const Model& model, const Path& path, const Path& shown_as, const WriteOptions& options) {
  ExternalData external{data_path_for(path, options).filename()};
  write_message(encode_model(model, needs_data_file(model, options) ? &external : nullptr), path, shown_as,
                options.progress);
  if (external.layout.placements.empty()) return false;
  const auto file = File::create(data_path_for(path, options), data_path_for(shown_as, options));
  file->reserve(external.layout.size);
  stream(*file, external.layout, options.progress);
  return true;
}

std::vector<uint64_t> tensor_hashes(const Model& model) {
  std::vector<uint64_t> hashes;
  for_each_tensor(model, [&](const Tensor& tensor) { hashes.push_back(tensor.hash()); });
  return hashes;
}

void write_text(const Model& model, const Path& path, const Path& shown_as) {
  constexpr uint64_t largest_text_model = uint64_t{256} << 20U;
  about_file(shown_as, [&] {
    const Message message = encode_model(model);
    if (message.size() > largest_text_model) refuse("the model is too large for ONNX text; write a .onnx file");
    const std::string source = text_from_binary(message.flatten());
    try {
      if (tensor_hashes(decode_model(binary_from_text(source))) != tensor_hashes(model)) refuse("a tensor changes");
    } catch (const InputError& error) {
      refuse("ONNX text cannot express this model ({}); write a .onnx file", error.what());
    }
    File::create(path, shown_as)->write(0, std::as_bytes(std::span(source)));
  });
}

}  // namespace

Path data_path_for(const Path& model_path, const WriteOptions& options) {
  return options.data_name.empty() ? Path(model_path) += ".data" : model_path.parent_path() / options.data_name;
}

bool needs_data_file(const Model& model, const WriteOptions& options) {
  return options.external_data || encode_model(model).size() > largest_message;
}

StagedModel::StagedModel(const Model& model, const Path& destination, const WriteOptions& options)
    : model_(model), staging_(destination), data_path_(data_path_for(path(), options)), has_data_file_(false) {
  if (names_text_model(destination)) {
    write_text(model, path(), destination);
  } else {
    has_data_file_ = write_binary(model, path(), destination, options);
  }
}

void StagedModel::publish(const Publishing& how) {
  if (!has_data_file_) return staging_.publish(how);
  const auto write_main = [&](const Path& at, const std::string& location) {
    ExternalData external{location};
    write_message(encode_model(model_, &external), at, staging_.destination(), no_progress);
  };
  staging_.publish(how, Staging::Companion{data_path_.filename(), write_main});
}

void write_unstaged(const Model& model, const Path& path) { write_binary(model, path, path, {.external_data = true}); }

bool write_into_folder(const Model& model, const Path& path, const WriteOptions& options) {
  std::filesystem::create_directories(path.parent_path());
  return write_binary(model, path, path.filename(), options);
}

void write_tensor(const Tensor& tensor, const std::string& name, const Path& path) {
  write_message(tensor_message(tensor, name), path, path.filename(), no_progress);
}

}  // namespace onnxsmith
