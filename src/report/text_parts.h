#pragma once

#include "commands/inspect.h"
#include "verify/verifier.h"

namespace onnxsmith {

// What the terminal views share.

using Row = std::vector<std::string>;

/// Columns from `first_number` on are aligned to the right.
std::string table(std::vector<Row> rows, size_t first_number = 1);
std::string bytes_text(uint64_t bytes);
std::string time_text(double seconds);
std::string plural(size_t count, std::string_view noun);
std::string size_text(const Statistics& statistics);
std::string verdict_line(const Verification& verification);
std::string terminals(std::string_view title, const std::vector<Inspection::Terminal>& list);

}  // namespace onnxsmith
