#include "runc.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "machine.h"
#include "nodefit/plan/node/oom_score.h"
#include "oom_scores.h"
#include "paths.h"
#include "pod_view.h"

namespace nodefit::agent {
namespace {

/// The first word that is neither a global option nor the value of one.
std::string_view runcCommandOf(const Words& arguments) {
  constexpr auto kTakeValue =
      std::to_array<std::string_view>({"--root", "--log", "--log-format", "--criu", "--rootless"});
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (!arguments[i].starts_with('-')) return arguments[i];
    if (std::ranges::count(kTakeValue, arguments[i]) > 0) ++i;
  }
  return "";
}

Result<> editSpecification(Root& files, const std::string& file) {
  Json specification = TRY(Value::parse(files.read(file))).json();
  const api::Bytes then = memoryUnder(files, settingsIn(files, path::kStarted));
  const api::Bytes now = memoryUnder(files, settingsIn(files, path::kSettings));
  const bool gainedView = addPodView(files, specification);
  const bool gainedScore = rescoreNewContainer(files, specification, then, now);
  return gainedView || gainedScore ? files.write(file, serialize(specification)) : Result<>();
}

}  // namespace

std::string runcObstacle(const Root& files, const RuntimePaths& runtime) {
  if (!files.isExecutable(runtime.runc)) return "it has no runc";
  const std::string file = files.resolve(runtime.runc);
  if (nameOf(file) != "runc") return fmt::format("its runc is a link to {}", file);
  std::string config = files.read(runtime.containerdConfig);
  std::erase_if(config, [](char letter) { return letter == '"' || letter == '\''; });
  bool inOptionsOfRunc = false;
  for (const std::string_view line : split(config, '\n')) {
    const auto [left, right] = cut(cut(line, '#').first, '=');
    const auto [key, value] = std::pair(trim(left), trim(right));
    if (key.starts_with('[')) inOptionsOfRunc = key.contains("runtimes.runc.options");
    const bool namesRuntime = key.ends_with("default_runtime_name") || (inOptionsOfRunc && key == "BinaryName");
    const bool isOurRunc = value.empty() || value == "runc" || files.isSameFile(value, runtime.runc);
    if (namesRuntime && !isOurRunc) return fmt::format("its containerd starts containers with {}", value);
  }
  return "";
}

bool needsRunc(const Root& files, const RuntimePaths& runtime, const api::KubeletSettings& settings,
               const api::KubeletSettings& started) {
  return settings.podView || (plan::scoresAreStale(settings, started) && runcObstacle(files, runtime).empty());
}

Result<> beforeRunc(Root& files, const Words& arguments) {
  const std::string_view command = runcCommandOf(arguments);
  const std::optional<std::string> bundle = api::flagValue(arguments, "bundle");
  if (command == "create" && bundle) return editSpecification(files, *bundle + "/config.json");
  if (command == "start") return lendLimitsTo(files, arguments.back(), settingsIn(files, path::kSettings));
  return {};
}

}  // namespace nodefit::agent
