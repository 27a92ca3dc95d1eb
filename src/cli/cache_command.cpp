#include <cmath>

#include "base/error.h"
#include "cli/command.h"
#include "report/build_views.h"

namespace onnxsmith::cli {

Command cache_command() {
  struct Typed {
    std::string action;
    std::string cache;
    std::optional<double> days;
    std::string size;
    bool is_for_all = false;
  };
  const auto typed = std::make_shared<Typed>();
  const auto run = [typed](bool as_json) {
    constexpr double usual_days = 30;
    const bool prunes = typed->action == "prune";
    if (!prunes && typed->action != "list") refuse("cache {}: choose list or prune", typed->action);
    if (!prunes && (typed->days || !typed->size.empty() || typed->is_for_all))
      refuse("cache list removes nothing; use cache prune");
    if (typed->days && (std::isnan(*typed->days) || *typed->days < 0))
      refuse("--older-than {}: give days, from 0 up", *typed->days);
    const uint64_t bytes =
        typed->is_for_all ? 0 : (typed->size.empty() ? UINT64_MAX : parse_size("--max-size", typed->size));
    const Cache cache(typed->cache);
    const auto entries = prunes ? cache.prune(typed->days.value_or(typed->size.empty() ? usual_days : HUGE_VAL), bytes)
                                : cache.list(false);
    return Reply{as_json ? to_json(cache.folder(), entries) : to_text(cache.folder(), entries, prunes)};
  };
  return {"cache",
          "List what builds have cached, or prune it",
          "  onnxsmith cache list\n  onnxsmith cache prune --max-size 20G",
          {{"action", &typed->action, "list|prune", "prune removes what is damaged, unfinished or unused for 30 days",
            true},
           {"--older-than", &typed->days, "DAYS", "Prune what has not been used for so long"},
           {"--max-size", &typed->size, "SIZE", "Prune the least recently used until it is this small"},
           {"--all", &typed->is_for_all, "", "Prune everything"},
           cache_argument(typed->cache)},
          run};
}

}  // namespace onnxsmith::cli
