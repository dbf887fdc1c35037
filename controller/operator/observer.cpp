#include "operator/observer.h"

#include "nodefit/capacity/kubelet_sync.h"
#include "nodefit/capacity/node_status.h"
#include "nodefit/runtime/originals_file.h"

namespace nodefit::controller {
namespace {

Result<api::KubeletState> observeKubelet(const runtime::NodeContainer& container, const Subject& subject,
                                         const api::Size& size, KubeletMemo& memo) {
  const std::string run =
      fmt::format("{} {} {}", container.container->id, container.container->startedAt, container.container->running);
  if (memo.containerRun != run || Clock::now() > memo.expiry) memo = {.containerRun = run};
  const bool matters =
      subject.originals.kubeletSynced || (size.kubelet.sync && !plan::kubeletSettingsFor(size).text().empty());
  if (!matters) return api::KubeletState{};
  if (memo.state) return *memo.state;
  Result<api::KubeletState> state =
      capacity::probeKubelet(container, subject.node ? subject.node->state.kubeletMinor : 0);
  if (state) memo.state = *state;
  return state;
}

Result<> observeContainer(runtime::NodeContainer& found, const Subject& subject, const api::Size& size,
                          KubeletMemo& memo, plan::Observation& seen) {
  runtime::Engine& engine = *found.engine;
  Result<runtime::Container> inspected = engine.api().inspect(found.container->id);
  if (failedWith(inspected, ErrorKind::NotFound)) {
    return fail(ErrorKind::Conflict, "the container has just been removed");
  }
  found.container = std::make_shared<const runtime::Container>(TRY(std::move(inspected)));
  const runtime::Container& container = *found.container;
  api::Limits limits = TRY(engine.enforcedLimits(container));
  if (size.limits.cpus || subject.originals.limits.cpus || size.limits.swap > api::Bytes{}) {
    seen.machine = *TRY(engine.machine(container));
    if (limits.cpus == api::CpuSet()) limits.cpus = seen.machine.cpus;
  }
  seen.host = engine.host();
  seen.container = {container.name, container.running, std::move(limits), container.memoryReservation,
                    engine.cpuCeiling(container)};
  seen.kubelet = TRY(observeKubelet(found, subject, size, memo));
  return {};
}

}  // namespace

api::Judged<api::Originals> recallOriginals(const runtime::NodeContainer& container, const api::Binding* binding) {
  const std::vector<api::Originals> none;
  const std::vector<api::Originals>& recorded = binding == nullptr ? none : binding->originals;
  const auto known = std::ranges::find(recorded, container.container->id, &api::Originals::containerId);
  api::Originals originals = known != recorded.end()
                                 ? *known
                                 : TRY(api::blame(api::Reason::RuntimeUnavailable, runtime::loadOriginals(container)));
  if (originals.figures.empty() && !recorded.empty()) originals.figures = recorded.back().figures;
  return originals;
}

api::Judged<plan::Observation> observe(Subject& subject, const api::Size& size, KubeletMemo& kubelet) {
  plan::Observation seen{.originals = subject.originals, .owner = subject.owner};
  if (subject.node) seen.node = *subject.node;
  if (subject.container) {
    TRY(api::blame(api::Reason::RuntimeUnavailable,
                   observeContainer(*subject.container, subject, size, kubelet, seen)));
  }
  // A stopped node can be restored. The kubelet of a paused one would wake up with its old size.
  const bool pausedWhileSynced =
      subject.container && subject.container->container->paused && subject.originals.kubeletSynced;
  if (seen.container && !seen.container->running && (size != api::Size{} || pausedWhileSynced)) {
    return api::refuse(api::Reason::ContainerNotRunning,
                       "the container {} is stopped or paused; start it, or remove it and its Node",
                       seen.container->name);
  }
  return seen;
}

api::Judged<> checkGuard(const Subject& subject, const plan::ShrinkGuard& guard) {
  using api::Reason;
  if (guard.needsDemand()) {
    TRY(guard.check(TRY(
        api::blame(Reason::ClusterUnreachable, capacity::readPodDemand(subject.cluster->client, subject.node->name)))));
  }
  if (!guard.needsUsage() || !subject.container) return {};
  const auto& [engine, container] = *subject.container;
  return guard.check(TRY(api::blame(Reason::RuntimeUnavailable, engine->usage(*container))));
}

api::Verdict notHeld(const api::Size& size, const plan::Observation& seen) {
  return {
      api::Reason::CapacityNotHeld,
      fmt::format("the container is limited, but the kubelet resets the Node's figures every 10 s, because there is no "
                  "admission policy and {}; {}",
                  size.kubelet.sync ? seen.kubelet.obstacle : "kubelet.sync is Never",
                  capacity::policyAdvice(seen.node ? seen.node->state.kubeletMinor : 0))};
}

}  // namespace nodefit::controller
