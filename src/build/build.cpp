#include "build/build.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "build/assembly.h"
#include "build/recipe.h"
#include "io/callback.h"
#include "publish/destination.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

/// Which of `all` the flags leave.
Names chosen_among(const Names& all, const Names& only, const Names& skipped, std::string_view noun) {
  const auto listed = [&](const Names& typed) {
    const Names names = comma_separated(typed);
    for (const std::string& name : names) {
      if (!std::ranges::contains(all, name)) refuse("it has no {} '{}'{}", noun, name, suggestion(name, all));
    }
    return names;
  };
  const Names wanted = only.empty() ? all : listed(only);
  const Names unwanted = listed(skipped);
  Names left = all;
  std::erase_if(left, [&](const std::string& name) {
    return !std::ranges::contains(wanted, name) || std::ranges::contains(unwanted, name);
  });
  if (left.empty()) refuse("no {} is left to build", noun);
  return left;
}

class Build {
 public:
  explicit Build(const Request& request)
      : request_(request),
        recipe_(read_recipe(request.path("input"), request.words("variables"))),
        cache_(request.path("cache")) {
    if (!request.path("output").empty()) recipe_.output = request.path("output");
    about_file(request.path("input"), [&] {
      list_components();
      chosen_ = chosen_among(components_, request.words("only"), request.words("skip"), "component");
      const Names variants =
          chosen_among(recipe_.variants | std::views::transform(&Recipe::Variant::name) | std::ranges::to<Names>(),
                       request.words("variants"), {}, "variant");
      std::erase_if(recipe_.variants,
                    [&](const Recipe::Variant& each) { return !std::ranges::contains(variants, each.name); });
      if (request.word("internal_share").empty()) check_output();
    });
  }

  BuildResult run() {
    if (!request_.word("scheduler").empty() && !request_.flag("dry_run")) share_out();
    for (const Recipe::Variant& variant : recipe_.variants) {
      warn_of_overridden(variant);
      Assembly assembly{variant.name.empty() ? recipe_.output : recipe_.output / variant.name,
                        variant.name,
                        runner_.versions(),
                        {},
                        components_,
                        request_.flag("overwrite")};
      bool is_complete = true;
      for (const std::string& name : chosen_) {
        const Product& product = assembly.products[name] =
            builder_.build(variant.name, name, settings_of(variant, name), components_.size() == 1,
                           request_.word("internal_share") == "sources");
        is_complete = is_complete && product.is_complete;
      }
      if (request_.word("internal_share").empty())
        result_.outputs.push_back(
            {assembly.folder, !is_complete || assemble(assembly, cache_, request_.flag("dry_run"), result_.warnings)});
    }
    if (!request_.word("scheduler").empty() &&
        std::ranges::contains(result_.steps, BuildResult::Step::Status::Ran, &BuildResult::Step::status))
      result_.warnings.emplace_back(
          "some steps ran on this machine, since the workers' results were not in its cache; each worker needs the "
          "same onnxsmith and Python packages, and the cache at the same path");
    for (BuildResult::Step& step : result_.steps) {
      if (!ran_elsewhere_.contains(step.key)) continue;
      const Json& there = ran_elsewhere_[step.key];
      step = {step.variant,    step.component, step.name,       BuildResult::Step::Status::Ran,
              there["reason"], step.key,       there["seconds"]};
    }
    std::set<std::string> said;
    std::erase_if(result_.warnings, [&](const std::string& warning) { return !said.insert(warning).second; });
    return result_;
  }

 private:
  /// A pipeline that is exported brings its configuration along.
  void list_components() {
    for (const auto& [name, settings] : recipe_.components.items()) components_.push_back(name);
    if (recipe_.defaults.value("export", Json()).is_string()) {
      const Names exportable = builder_.exportable(recipe_.settings_of({}, ""));
      if (components_.empty()) components_ = exportable;
      if (std::ranges::contains(exportable, "config") && !std::ranges::contains(components_, "config"))
        components_.emplace_back("config");
    }
    if (components_.empty()) refuse("it has no [components.NAME], and no export under [defaults]");
    for (const Recipe::Variant& variant : recipe_.variants) {
      for (const auto& [name, settings] : variant.components.items())
        chosen_among(components_, {name}, {}, "component");
    }
  }

  Json settings_of(const Recipe::Variant& variant, const std::string& name) const {
    Json settings = recipe_.settings_of(variant, name);
    return name == "config" && !recipe_.components.contains(name) ? Json{{"export", settings["export"]}} : settings;
  }

  /// Or a folder called int8 would hold fp32 in silence.
  void warn_of_overridden(const Recipe::Variant& variant) {
    for (const auto& setting : variant.settings.items()) {
      const auto has_it = [&](const std::string& name) {
        return settings_of(variant, name).value(setting.key(), Json()) == setting.value();
      };
      if (!setting.value().is_object() && std::ranges::none_of(components_, has_it))
        result_.warnings.push_back(
            text("variant {}: its {} has no effect, since every component sets another", variant.name, setting.key()));
    }
  }

  void check_output() const {
    if (recipe_.output.empty()) refuse("it names no output; add output = \"FOLDER\", or pass -o");
    std::vector<Path> sources{request_.path("input"), cache_.folder()};
    for (const Recipe::Variant& variant : recipe_.variants) {
      for (const std::string& name : components_) {
        const Json settings = settings_of(variant, name);
        for (const char* key : {"export", "import", "onnx", "optimized"}) {
          if (const Path source = settings.value(key, ""); source.is_absolute()) sources.push_back(source);
        }
        const Path source = settings.value("onnx", settings.value("optimized", ""));
        const Path own = source / settings.value("component", name);
        if (!source.empty() && is_within(real_folder(recipe_.output), real_folder(fs::exists(own) ? own : source)))
          throw FileError(recipe_.output, text("lies inside the source of '{}'; choose a folder beside it", name));
      }
    }
    for (const Recipe::Variant& variant : recipe_.variants)
      check_folder_destination(recipe_.output / variant.name, {.overwrite = true}, sources);
  }

  /// Workers fill the cache: first with each source once, then with what the variants make of them.
  void share_out() {
    Names common{"build", "--json", "--cache=" + cache_.folder().string(), fs::absolute(request_.path("input"))};
    for (const std::string& variable : request_.words("variables")) common.push_back("--set=" + variable);
    common.append_range(resource_flags(request_));
    Json tasks = Json::array();
    std::map<std::string, size_t> sources;
    const auto add_task = [&](const Recipe::Variant& variant, const std::string& name, const char* share,
                              const Json& after) {
      Names words = common;
      words.append_range(Names{"--only=" + name, text("--internal-share={}", share)});
      if (!variant.name.empty()) words.push_back("--variant=" + variant.name);
      tasks.push_back({{"words", words}, {"after", after}});
    };
    for (const std::string& name : chosen_) {
      for (const Recipe::Variant& variant : recipe_.variants) {
        const Json settings = settings_of(variant, name);
        const bool is_exported = settings.contains("export") && !settings.contains("import");
        if (is_exported && sources.emplace(name, tasks.size()).second) add_task(variant, name, "sources", nullptr);
        add_task(variant, name, "steps", is_exported ? Json(sources[name]) : Json());
      }
    }
    request_.progress("waiting for the workers", 0);
    const Json answer = call_python(
        "distribute",
        {{"scheduler", request_.word("scheduler")}, {"folder", fs::current_path().string()}, {"tasks", tasks}});
    for (const Json& step : answer.at("steps")) {
      if (step.at("status") == "ran") ran_elsewhere_[step.at("key")] = step;
    }
  }

  const Request& request_;
  Recipe recipe_;
  Cache cache_;
  FileLock in_use_ = cache_.use();
  BuildResult result_;
  StepRunner runner_{request_, cache_, result_};
  ComponentBuilder builder_{cache_, runner_, result_.warnings};
  Names components_;
  Names chosen_;
  std::map<std::string, Json> ran_elsewhere_;
};

}  // namespace

BuildResult build(const Request& request) {
  constexpr int most_repairs = 8;
  for (int repairs = 0;; ++repairs) {
    try {
      return Build(request).run();
    } catch (const SilentDamage& damage) {
      if (repairs == most_repairs) throw;
      Cache(request.path("cache")).forget_digest(damage.path);
    }
  }
}

}  // namespace onnxsmith
