#pragma once

#include "cli/command.h"
#include "publish/destination.h"

namespace onnxsmith {
struct SurgeryResult;
}

namespace onnxsmith::cli {

/// The flags of every command that writes models.
class FileFlags {
 public:
  /// All but the two paths, which each command describes in its own words. They point into this object.
  std::vector<Argument> arguments(bool offers_data_file = true);
  JobOptions options() const;

  std::string input;
  std::string output;

 private:
  RunFlags run_;
  bool external_data_ = false;
  bool overwrite_ = false;
  bool no_verify_ = false;
  bool require_verified_ = false;
};

Reply reply_to(const SurgeryResult& result, bool as_json);

}  // namespace onnxsmith::cli
