#include "nodefit/plan/node/incidents.h"

#include <algorithm>
#include <array>

namespace nodefit::plan {
namespace {

constexpr auto kCauseNames = std::to_array({"NodeSize", "PodLimit", "HostMemory", "Unknown"});

/// Empty for a node that has no such limit.
template <class Amount>
std::string adviceToDouble(const std::string& node, std::string_view flag, const std::optional<Amount>& limit) {
  if (!limit || limit->isUnlimited()) return "";
  return fmt::format("; try `nodefit set {} {} {}`", node, flag, Amount{limit->value * 2}.text());
}

Incident incidentOfKill(const std::string& node, const api::Limits& limits, const api::OomKill& kill, std::string pod,
                        WallTime now) {
  const std::string victim = kill.process.empty() ? "a container" : quote(kill.process);
  std::string why = "for lack of memory; the kernel's log does not say whose";
  if (kill.cause == api::OomKill::Cause::PodLimit) why = "at the pod's own memory limit, and not for the node's size";
  if (kill.cause == api::OomKill::Cause::HostMemory) why = "because the host itself ran out of memory";
  if (kill.cause == api::OomKill::Cause::NodeSize) {
    why = "because the node ran out of memory" + adviceToDouble(node, "--memory", limits.memory);
  }
  return {"OOMKill", kCauseNames.at(std::to_underlying(kill.cause)), std::move(pod), now - kill.ago,
          fmt::format("{} was killed {}", victim, why)};
}

Incident incidentOfEviction(const std::string& node, const api::Limits& limits, const api::Pod& pod, WallTime at) {
  const auto& [said, details] = cut(pod.evictionMessage, '.');
  const bool isForNode = said.starts_with("The node") || said.starts_with("Pod was rejected");
  std::string advice;
  if (said.ends_with("memory") || said.contains("MemoryPressure")) {
    advice = adviceToDouble(node, "--memory", limits.memory);
  }
  if (said.ends_with("storage") || said.contains("DiskPressure")) advice = adviceToDouble(node, "--disk", limits.disk);
  if (said.ends_with("pids") || said.contains("PIDPressure")) advice = adviceToDouble(node, "--pids", limits.pids);
  const char* nodeCause = advice.empty() ? "Unknown" : "NodeSize";
  return {"Eviction", isForNode ? nodeCause : "PodLimit", pod.name, at,
          fmt::format("evicted: {}{}", said, isForNode ? advice : "")};
}

}  // namespace

std::vector<Incident> startErrorsOn(const std::string& node, const api::Limits& limits, const api::Host& host,
                                    const api::Pods& pods) {
  std::vector<Incident> incidents;
  if (host.cgroupVersion != 1 || !limits.cpu) return incidents;
  for (const api::Pod& pod : pods) {
    const bool hasNotStarted = pod.startedAt == WallTime() && pod.failedToStartAt;
    if (!hasNotStarted || pod.cpuLimit <= *limits.cpu) continue;
    incidents.push_back({"StartError", "NodeSize", pod.name, *pod.failedToStartAt,
                         fmt::format("its CPU limit of {} is above the node's {}, which cgroup v1 refuses; lift that "
                                     "with `nodefit set {} --cpus none`, and any --total-cpus",
                                     pod.cpuLimit.text(), limits.cpu->text(), node)});
  }
  return incidents;
}

std::vector<Incident> incidentsOn(const std::string& node, const api::Limits& limits,
                                  const std::vector<api::OomKill>& kills, const api::Pods& pods, WallTime now) {
  std::vector<Incident> incidents;
  for (const api::OomKill& kill : kills) {
    const auto pod = std::ranges::find(pods, kill.podUid, &api::Pod::uid);
    incidents.push_back(incidentOfKill(node, limits, kill, pod == pods.end() ? kill.podUid : pod->name, now));
  }
  for (const api::Pod& pod : pods) {
    if (pod.evictedAt) incidents.push_back(incidentOfEviction(node, limits, pod, *pod.evictedAt));
    if (!pod.oomKilledAt || std::ranges::count(kills, pod.uid, &api::OomKill::podUid) > 0) continue;
    const api::OomKill unlogged{.ago = std::chrono::duration_cast<std::chrono::seconds>(now - *pod.oomKilledAt)};
    incidents.push_back(incidentOfKill(node, limits, unlogged, pod.name, now));
  }
  std::erase_if(incidents, [now](const Incident& incident) { return now - incident.at > std::chrono::hours(1); });
  std::ranges::sort(incidents, {}, [](const Incident& incident) { return std::tie(incident.at, incident.pod); });
  return incidents;
}

}  // namespace nodefit::plan
