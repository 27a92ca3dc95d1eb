#pragma once

#include <string>

namespace onnxsmith {

/// From now on a crash of this process removes what it has staged, prints a message, and exits with `status`. `answer`
/// goes to standard output. A forked child still dies of the signal, which its parent reports.
void report_crashes(int status, std::string answer);

}  // namespace onnxsmith
