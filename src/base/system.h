#pragma once

// Small things for which the standard library has no call.

#include <chrono>

#include "base/file.h"

namespace onnxsmith {

/// The first file opened would take the place of a closed standard stream, and get all that is printed.
void fill_closed_streams();
bool errors_go_to_terminal();

/// For the processes that this one starts. Only before it has threads.
void set_environment(const char* name, const std::string& value);

/// For a child that is about to run foreign code which prints.
void discard_printing();

/// While it lives, what foreign code prints goes to the error stream, and stays out of a report.
class PrintingAsErrors {
 public:
  PrintingAsErrors();
  PrintingAsErrors(const PrintingAsErrors&) = delete;
  PrintingAsErrors& operator=(const PrintingAsErrors&) = delete;
  ~PrintingAsErrors();

 private:
  int output_;
};

/// Null if it cannot be loaded. It stays loaded.
void* open_library(const Path& path);
void* find_symbol(void* library, const char* name);

/// With the shell's wildcards.
bool matches_pattern(const std::string& pattern, const std::string& name);

/// A new folder in the temporary one.
Path make_temporary_folder(const std::string& prefix);
/// Refuses an existing file that this user may not write.
void check_may_write(const Path& path);

struct FileIdentity {
  /// Which file it is, and its state. No program can set the time of change back.
  std::string file;
  std::string state;
  /// From then on, a write would get another time.
  std::chrono::system_clock::time_point settled;
};

FileIdentity identity_of(const Path& path);

/// A lock on a file, which ends with the last copy of this pointer or with its process.
using FileLock = std::shared_ptr<const File>;
enum class LockMode : uint8_t { Shared, Exclusive, ExclusiveIfFree };

/// Makes the file and its folder. Null if the lock had to be free and is taken.
FileLock lock_file(const Path& path, LockMode mode);

}  // namespace onnxsmith
