#include "rewrite/edit_log.h"

#include "base/text.h"
#include "ir/graph.h"

namespace onnxsmith {

std::string list_text(std::vector<std::string> names) {
  constexpr size_t most_listed = 10;
  if (const size_t count = names.size(); count > most_listed) {
    names.resize(most_listed);
    names.push_back(text("and {} more", count - most_listed));
  }
  return names.empty() ? "nothing" : join(names, ", ");
}

std::string kinds_text(std::vector<std::string> kinds) {
  for (std::string& kind : kinds) kind = std::string(op_type_of(kind));
  return list_text(std::move(kinds));
}

}  // namespace onnxsmith
