#include "nodefit/plan/node/birth.h"

#include "nodefit/plan/node/kubelet_rules.h"
#include "nodefit/plan/node/support.h"

namespace nodefit::plan {

api::Checked<Birth> planBirth(const DesiredBinding& expected, const Observation& model) {
  if (expected.assignment.refusal) return std::unexpected(*expected.assignment.refusal);
  const api::Size size = expected.goal();
  Observation seen = model;
  seen.node = *expected.node;
  seen.container = ObservedContainer{.name = expected.node->name};
  TRY(checkSupport(size, seen));
  TRY(checkKubeletConfig(size, seen));

  Birth birth{.size = size, .limits = size.limits, .settings = kubeletSettingsFor(size, seen.kubelet)};
  if (!seen.policy && birth.settings.forKubelet().empty() && (size.limits.usableCpu() || size.limits.memory)) {
    return std::unexpected(notHeld(size, seen));
  }
  api::forEachLimitOfAgent([&birth](const auto& limit) { limit.in(birth.limits).reset(); });
  api::Limits none{.cpus = api::CpuSet()};
  api::forEachLimit([&none](const auto& limit) { limit.in(none) = decltype(limit.least)::unlimited(); });
  birth.originals = {
      .engineId = seen.host.engineId, .limits = none.alsoIn(birth.limits), .kubeletSynced = !birth.settings.empty()};
  birth.awaitedNode = expected.finalSize && expected.awaitedNode.empty() ? "other nodes" : expected.awaitedNode;
  return birth;
}

Result<bool> awaitsDisk(const Birth& birth, const api::KubeletState& kubelet) {
  if (!birth.settings.limits.disk || kubelet.enforced.disk) return false;
  if (kubelet.diskError.empty()) return true;
  return fail(ErrorKind::Failed, "its disk could not be made: {}", kubelet.diskError);
}

}  // namespace nodefit::plan
