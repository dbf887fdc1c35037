#include "runc.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "containerd_config.h"
#include "machine.h"
#include "nodefit/plan/node/oom_score.h"
#include "oom_scores.h"
#include "paths.h"
#include "pod_view.h"
#include "wrapping.h"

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

std::string RuncShim::obstacle() const {
  if (!files_.isExecutable(runtime_.runc)) return "it has no runc";
  const std::string file = files_.resolve(runtime_.runc);
  if (nameOf(file) != "runc") return fmt::format("its runc is a link to {}", file);
  const Result<ContainerdRuntime> configured = readContainerdRuntime(files_, runtime_.containerdConfig);
  if (!configured) return configured.error().message;
  for (const std::string& name : {configured->defaultName, configured->runcBinary}) {
    const bool isOurRunc = name.empty() || name == "runc" || files_.isSameFile(name, runtime_.runc);
    if (!isOurRunc) return fmt::format("its containerd starts containers with {}", name);
  }
  return "";
}

bool RuncShim::isWanted(const Wanted& wanted) const {
  return wanted.settings.podView || (plan::scoresAreStale(wanted.settings, wanted.started) && obstacle().empty());
}

Result<> RuncShim::apply(const Wanted& /*wanted*/) { return wrap(node_, runtime_.runc); }

Result<> RuncShim::remove(const Wanted& /*wanted*/) { return unwrap(node_, runtime_.runc); }

bool RuncShim::readBack(const Wanted& wanted, api::KubeletState& state) {
  state.runcObstacle = obstacle();
  const bool isInPlace = isWrapped(files_, runtime_.runc);
  // One that is no longer needed does no harm while the node is sized.
  return isWanted(wanted) ? isInPlace : !isInPlace || !wanted.settings.empty();
}

Result<> beforeRunc(Root& files, const Words& arguments) {
  const std::string_view command = runcCommandOf(arguments);
  const std::optional<std::string> bundle = api::flagValue(arguments, "bundle");
  if (command == "create" && bundle) return editSpecification(files, *bundle + "/config.json");
  if (command == "start") return lendLimitsTo(files, arguments.back(), settingsIn(files, path::kSettings));
  return {};
}

}  // namespace nodefit::agent
