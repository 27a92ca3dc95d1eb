#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace onnxsmith {

/// NAME=VALUE, as typed after a flag.
struct Assignment {
  std::string name;
  std::string value;
};

/// `example` shows the form in a refusal. With `takes_lists`, "a=b,c=d" is two.
inline std::vector<Assignment> parse_assignments(const std::vector<std::string>& typed, std::string_view flag,
                                                 std::string_view example, bool takes_lists = true) {
  std::vector<Assignment> all;
  for (const std::string& list : typed) {
    const bool is_list = takes_lists && list.find('=') != list.rfind('=');
    for (const std::string& entry : split(list, is_list ? "," : "")) {
      const size_t equals = entry.find('=');
      const std::string_view name = trim(std::string_view(entry).substr(0, equals));
      const std::string_view value = equals == std::string::npos ? "" : std::string_view(entry).substr(equals + 1);
      if (equals == std::string::npos || name.empty() || (takes_lists && trim(value).empty()))
        refuse("{} {}: write it like {}", flag, entry, example);
      all.push_back({std::string(name), std::string(takes_lists ? trim(value) : value)});
    }
  }
  return all;
}

}  // namespace onnxsmith
