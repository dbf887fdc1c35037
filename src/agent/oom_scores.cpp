#include "oom_scores.h"

#include <nlohmann/json.hpp>

#include "allocations.h"
#include "nodefit/plan/node/oom_score.h"
#include "processes.h"

namespace nodefit::agent {
namespace {

plan::MemoryRequests requestsOf(const Root& files, const Value& specification) {
  const auto [byContainer, ownName] = allocationsOf(files, specification);
  plan::MemoryRequests requests;
  for (const auto& [name, resources] : byContainer.members()) {
    const Result<api::Quantity> memory = api::Quantity::parse(resources["requests"]["memory"].text());
    const api::Bytes request = memory ? api::Bytes::of(*memory) : api::Bytes{};
    if (name == ownName) requests.own = request;
    requests.ofPod.push_back(request);
  }
  return requests;
}

std::string scoreFileOf(Pid process) { return fmt::format("/proc/{}/oom_score_adj", process); }

}  // namespace

bool rescoreNewContainer(const Root& files, Json& specification, api::Bytes then, api::Bytes now) {
  if (then == now) return false;
  const Value given(specification);
  const int score = static_cast<int>(given["process"]["oomScoreAdj"].integer());
  const int right = plan::rescore(score, requestsOf(files, given), then, now);
  if (right != score) specification["process"]["oomScoreAdj"] = right;
  return right != score;
}

void rescoreRunningContainers(Root& files, const std::string& bundles, api::Bytes then, api::Bytes now) {
  if (then == now) return;
  std::map<Pid, std::string> cgroupsOf;
  for (const Pid process : allProcesses(files)) {
    cgroupsOf[process] = files.read(fmt::format("/proc/{}/cgroup", process));
  }
  for (const std::string& bundle : files.list(bundles)) {
    const std::string score = files.readWord(scoreFileOf(toInteger(files.readWord(bundle + "/init.pid")).value_or(0)));
    const int old = static_cast<int>(toInteger(score).value_or(0));
    if (!plan::isBurstableScore(old)) continue;
    const int right = plan::rescore(old, requestsOf(files, jsonIn(files, bundle + "/config.json")), then, now);
    for (const auto& [process, cgroups] : cgroupsOf) {
      // A process that has chosen a score of its own keeps it, and one that ends meanwhile needs none.
      const bool inherited = cgroups.contains(nameOf(bundle)) && files.readWord(scoreFileOf(process)) == score;
      if (inherited) std::ignore = files.overwrite(scoreFileOf(process), std::to_string(right));
    }
  }
}

}  // namespace nodefit::agent
