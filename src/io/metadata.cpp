#include "io/metadata.h"

#include <utility>

#include "io/onnx_fields.h"
#include "io/wire_reader.h"
#include "io/wire_writer.h"

namespace onnxsmith {
namespace {

std::pair<std::string, std::string> read_entry(const Field& message) {
  std::pair<std::string, std::string> entry;
  message.for_each([&](const Field& field) {
    if (field.number == fields::entry::key) entry.first = field.string();
    if (field.number == fields::entry::value) entry.second = field.string();
  });
  return entry;
}

Metadata read_entries(const Extras& extras, uint64_t number) {
  Metadata entries;
  WireInput input(extras);
  Field::whole(input).for_each([&](const Field& field) {
    if (field.number == number) entries.insert(read_entry(field));
  });
  return entries;
}

}  // namespace

Metadata metadata_of(const Model& model) { return read_entries(model.extras, fields::model::metadata); }
Metadata metadata_of(const Node& node) { return read_entries(node.extras, fields::node::metadata); }

void set_metadata(Model& model, const std::string& key, const std::optional<std::string>& value) {
  WireInput input(std::exchange(model.extras, {}));
  Field::whole(input).for_each([&](const Field& field) {
    if (field.number != fields::model::metadata || read_entry(field).first != key) field.keep_in(model.extras);
  });
  if (!value) return;
  Message entry;
  entry.add_string(fields::entry::key, key);
  entry.add_string(fields::entry::value, *value);
  Message field;
  field.add_message(fields::model::metadata, entry);
  model.extras += field.flatten();
}

}  // namespace onnxsmith
