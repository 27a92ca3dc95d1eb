#pragma once

#include <source_location>
#include <stdexcept>

#include "base/text.h"

namespace onnxsmith {

/// Something the user can put right: a bad file, a bad flag, a full disk. Exit status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An InputError whose message already names its file.
class FileError : public InputError {
 public:
  FileError(const std::string& file, const std::string& cause) : InputError(file + ": " + cause) {}
};

template <class... Args>
[[noreturn]] void refuse(std::format_string<const Args&...> pattern, const Args&... args) {
  throw InputError(text(pattern, args...));
}

/// Runs `work` and puts the file's name in front of any refusal.
template <class Work>
decltype(auto) about_file(const std::string& file, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const FileError&) {
    throw;
  } catch (const InputError& error) {
    throw FileError(file, error.what());
  }
}

/// An invariant of our own, kept in release builds: stopping beats writing a wrong model. Exit status 1.
inline void ensure(bool holds, const char* what, std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]] {
    throw std::logic_error(text("{} (in {})", what, where.function_name()));
  }
}

}  // namespace onnxsmith
