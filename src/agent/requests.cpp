#include "cgroups.h"
#include "change.h"
#include "enforcer.h"
#include "machine.h"
#include "nodefit/agent/agent.h"
#include "probe.h"
#include "residence.h"
#include "sample.h"

namespace nodefit::agent {
namespace {

using std::chrono::seconds;

Result<std::unique_ptr<Launcher>> requireLauncher(const System& node, api::Launcher kind) {
  if (std::unique_ptr<Launcher> launcher = makeLauncher(node, kind)) return launcher;
  return fail(ErrorKind::Invalid, "its kubelet is started by none of systemd, k3s and k0s");
}

Result<api::Hardware> handle(const System& node, const api::DescribeMachine& /*request*/) {
  return describeMachine(node.files);
}

Result<StringMap> handle(const System& node, const api::ReadCgroup& request) {
  return readCgroupFiles(node.files, request.names);
}

Result<api::Done> handle(const System& node, const api::MoveCpusets& request) {
  TRY(moveCpusets(node.files, request.cpus));
  return api::Done{};
}

Result<api::Done> handle(const System& node, const api::Leave& /*request*/) {
  TRY(node.files.remove(api::kRecordPath));
  return api::Done{};
}

Result<api::KubeletHealth> handle(const System& node, const api::PingKubelet& request) {
  TRY(node.kernel.tryFork());
  const std::unique_ptr<Launcher> launcher = makeLauncher(node, request.launcher);
  return launcher ? pingKubelet(node, *launcher) : api::KubeletHealth{};
}

Result<api::KubeletReport> handle(const System& node, const api::ProbeKubelet& request) {
  const std::unique_ptr<Launcher> launcher = TRY(requireLauncher(node, request.launcher));
  const auto lock = TRY(node.kernel.lockNode(seconds(10)));
  const std::string obstacle = TRY(launcher->obstacle());
  if (!obstacle.empty()) return api::KubeletReport{.state = {.obstacle = obstacle}};
  return probeKubelet(node, *launcher);
}

Result<api::ChangeReport> handle(const System& node, const api::ChangeKubelet& request) {
  const std::unique_ptr<Launcher> launcher = TRY(requireLauncher(node, request.launcher));
  // The nodefit that began an earlier change may have been killed, and its agent works on.
  const auto lock = TRY(node.kernel.lockNode(seconds(120)));
  const std::string obstacle = TRY(launcher->obstacle());
  if (!obstacle.empty() && !request.settings.empty()) return fail(ErrorKind::Unavailable, "{}", obstacle);
  return changeKubelet(node, *launcher, request);
}

Result<api::Preflight> handle(const System& node, const api::RunPreflight& request) {
  const std::unique_ptr<Launcher> launcher = TRY(requireLauncher(node, request.launcher));
  api::Preflight preflight;
  for (const auto& enforcer : enforcersOf(node, *launcher)) enforcer->preflight(request.changes, preflight);
  return preflight;
}

Result<api::Sample> handle(const System& node, const api::TakeSample& request) {
  return takeSample(node, request.containerId);
}

}  // namespace

Result<api::AgentReply> answer(const System& node, const std::string& ownPath, const api::AgentRequest& request) {
  // An agent that cannot stay is sent again.
  std::ignore = arrive(node.files, ownPath);
  const auto handleAny = [&node](const auto& one) -> Result<api::AgentReply> { return TRY(handle(node, one)); };
  Result<api::AgentReply> reply = std::visit(handleAny, request);
  const Result<> left = leaveUnlessSized(node);
  if (!left && std::holds_alternative<api::Leave>(request)) return std::unexpected(left.error());
  return reply;
}

}  // namespace nodefit::agent
