#include "io/callback.h"

#include <cstdlib>

#include "base/error.h"

namespace onnxsmith {

Json run_for_json(const std::vector<std::string>& words, const std::string& what, Errors errors) {
  constexpr int bad_input = 2;
  constexpr int failed_check = 3;
  const ProcessResult ended = run_process(words, errors);
  Json answer = Json::parse(ended.output, nullptr, false);
  if (!answer.is_object()) refuse("{} ended with status {}: {}", what, ended.status, ended.last_words);
  if (ended.status == 0) return answer;
  const std::string cause = answer.value("error", ended.last_words);
  if (ended.status == bad_input) throw InputError(cause);
  if (ended.status == failed_check) throw CheckFailure(cause);
  throw std::runtime_error(cause);
}

Json call_python(const std::string& verb, const Json& request, Errors errors) {
  const char* chosen = std::getenv("ONNXSMITH_PYTHON");
  // A build that is not installed has a script beside it.
  const Path own = own_executable().replace_filename("onnxsmith-python");
  const std::string python = chosen ? chosen : (std::filesystem::exists(own) ? own.string() : "python3");
  // The working folder may be a downloaded model's, so nothing is imported from there.
  const char* program =
      "import sys; sys.path[:] = filter(None, sys.path); from onnxsmith._callback import main; sys.exit(main())";
  return run_for_json({python, "-c", program, verb, json_text(request)},
                      text("onnxsmith's Python package in {}", python), errors);
}

}  // namespace onnxsmith
