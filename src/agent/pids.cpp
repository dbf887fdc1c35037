#include "pids.h"

#include "cgroups.h"
#include "nodefit/plan/node/kubelet_start.h"

namespace nodefit::agent {
namespace {

constexpr const char* kShownPidLimit = "/run/nodefit/pid_max";
constexpr const char* kShownLoad = "/run/nodefit/loadavg";

/// The count keeps one length, so that it is never read half cut.
Result<> writeShownPids(Root& files, api::Processes limit) {
  if (files.readWord(kShownPidLimit) != limit.text()) TRY(files.writeInPlace(kShownPidLimit, limit.text() + "\n"));
  const std::string hostLoad = files.read("/proc/loadavg");
  const std::string load = fmt::format("{}/{} 1", cut(hostLoad, '/').first, runningPids(files).value);
  return files.writeInPlace(kShownLoad, fmt::format("{:<63}\n", load));
}

}  // namespace

Result<> showPids(const System& node, std::optional<api::Processes> limit) {
  if (!limit) return node.files.remove(kShownLoad);
  TRY(writeShownPids(node.files, *limit));
  TRY(node.kernel.bind(kShownPidLimit, "/proc/sys/kernel/pid_max"));
  return node.kernel.bind(kShownLoad, "/proc/loadavg");
}

Result<> Pids::apply(const Wanted& wanted) {
  if (wanted.moment != Wanted::Moment::KubeletKeepsRunning || !wanted.settings.pids) return {};
  const api::Processes limit = *wanted.settings.pids;
  TRY(writeShownPids(files_, limit));
  const std::optional<std::string> pods = findPodsCgroup(files_, "pids.max");
  if (!pods) return {};
  const std::int64_t ofPods = toInteger(files_.readWord(*pods + "/pids.current")).value_or(0);
  const api::Processes ofDaemons{std::max<std::int64_t>(runningPids(files_).value - ofPods, 0)};
  return files_.overwrite(*pods + "/pids.max", plan::pidsForPods(limit, ofDaemons).text());
}

bool Pids::readBack(const Wanted& wanted, api::KubeletState& /*state*/) {
  return !wanted.settings.pids || files_.readWord(kShownPidLimit) == wanted.settings.pids->text();
}

bool isShortOfPids(const Root& files) {
  const std::string load = files.read(kShownLoad);
  const std::optional<std::int64_t> count = toInteger(cut(cut(load, '/').second, ' ').first);
  const std::optional<std::int64_t> limit = toInteger(files.readWord(kShownPidLimit));
  return count && limit && *count > *limit / 5 * 4;
}

}  // namespace nodefit::agent
