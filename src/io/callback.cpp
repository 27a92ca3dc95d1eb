#include "io/callback.h"

#include <cstdlib>

#include "base/error.h"

namespace onnxsmith {
namespace {

Json object_from(const ProcessResult& ended, const std::string& what) {
  Json answer = Json::parse(ended.output, nullptr, false);
  if (!answer.is_object()) refuse("{} ended with status {}: {}", what, ended.status, ended.last_words);
  return answer;
}

void throw_unless_passed(int status, const std::string& cause) {
  constexpr int bad_input = 2;
  constexpr int failed_check = 3;
  if (status == bad_input) throw InputError(cause);
  if (status == failed_check) throw CheckFailure(cause);
  if (status != 0) throw std::runtime_error(cause);
}

std::string interpreter() {
  const char* chosen = std::getenv("ONNXSMITH_PYTHON");
  // A build that is not installed has a script beside it.
  const Path own = own_executable().replace_filename("onnxsmith-python");
  return chosen ? chosen : (std::filesystem::exists(own) ? own.string() : "python3");
}

std::string package_name() { return text("onnxsmith's Python package in {}", interpreter()); }

/// The working folder may be a downloaded model's, so nothing is imported from there.
std::string main_of(std::string_view module) {
  return text("import sys; sys.path[:] = filter(None, sys.path); from {} import main; sys.exit(main())", module);
}

}  // namespace

Json run_for_json(const std::vector<std::string>& words, const std::string& what, Errors errors) {
  const ProcessResult ended = run_process(words, errors);
  Json answer = object_from(ended, what);
  if (ended.status != 0) throw_unless_passed(ended.status, answer.value("error", ended.last_words));
  return answer;
}

Json call_python(const std::string& verb, const Json& request, Errors errors) {
  return run_for_json({interpreter(), "-c", main_of("onnxsmith._callback"), verb, json_text(request)}, package_name(),
                      errors);
}

Json ExportServer::call(const Json& request) {
  if (!python_) python_.emplace(std::vector<std::string>{interpreter(), "-c", main_of("onnxsmith._export.server")});
  std::string line = json_text(request);
  // Those within strings are escaped.
  std::erase(line, '\n');
  Json answer = object_from(python_->ask(line), package_name());
  throw_unless_passed(answer.at("status"), answer.value("error", ""));
  return answer;
}

}  // namespace onnxsmith
