#include "operator/live_engines.h"

#include <algorithm>

#include "nodefit/capacity/kubelet_sync.h"
#include "nodefit/runtime/agent_client.h"
#include "nodefit/runtime/record_file.h"
#include "nodefit/telemetry/log.h"

namespace nodefit::controller {
namespace {

class LiveContainer final : public NodeContainer {
 public:
  explicit LiveContainer(runtime::Located located) : located_(std::move(located)), id_(located_.container->id) {}

  [[nodiscard]] const std::string& id() const override { return id_; }
  [[nodiscard]] const api::Host& host() const override { return engine().host(); }

  Result<plan::ObservedContainer> inspect() override {
    Result<runtime::Container> inspected = engine().api().inspect(id_);
    if (failedWith(inspected, ErrorKind::NotFound)) {
      return fail(ErrorKind::Conflict, "the container has just been removed");
    }
    runtime::Container own = TRY(std::move(inspected));
    own.agent = agent_;
    located_.container = std::make_shared<const runtime::Container>(std::move(own));
    const runtime::Container& now = container();
    const Result<api::Limits> enforced = engine().enforcedLimits(now);
    const bool known = !failedWith(enforced, ErrorKind::Stuck);
    return plan::ObservedContainer{.name = now.name,
                                   .running = now.running,
                                   .paused = now.paused,
                                   .restarting = now.restarting,
                                   .startedAt = parseTime(now.startedAt).value_or(WallTime()),
                                   .isOfMinikube = now.tool == runtime::NodeTool::Minikube,
                                   .labeledControlPlane = now.labeledControlPlane,
                                   .limits = known ? TRY(enforced) : now.limits,
                                   .limitsKnown = known,
                                   .memoryReservation = now.memoryReservation,
                                   .cpuCeiling = engine().cpuCeiling(now),
                                   .announcesUpdates = engine().announcesUpdates()};
  }

  Result<> resize(const api::Limits& current, const api::Limits& changes) override {
    const Result<> resized = engine().resize(container(), current, changes);
    log::info(resized ? "resized a container" : "could not resize a container",
              {{"container", container().name},
               {"limits", changes.text()},
               {"answer", resized ? "ok" : resized.error().message}});
    return resized;
  }

  Result<api::Usage> usage(const api::Pods& pods) override { return engine().usage(container(), pods); }
  Result<std::shared_ptr<const api::Hardware>> machine() override { return engine().machine(container()); }
  Result<api::Record> loadRecord() override { return runtime::loadRecord(located_); }
  Result<api::Record> storeRecord(const api::Record& record) override { return runtime::storeRecord(located_, record); }
  Result<api::KubeletSettings> readKubeletSettings() override { return capacity::readKubeletSettings(located_); }
  Result<api::KubeletState> probeKubelet(int kubeletMinor) override {
    return capacity::probeKubelet(located_, kubeletMinor);
  }
  Result<std::pair<api::Record, api::KubeletState>> quickProbe() override {
    const api::KubeletReport report =
        TRY(runtime::askAgent(engine(), container(), api::ProbeKubelet{container().launcher}, std::chrono::seconds(2)));
    if (!report.state.obstacle.empty()) return fail(ErrorKind::NotFound, "{}", report.state.obstacle);
    const api::Record record = TRY(runtime::recordIn(report.record, located_));
    return std::pair(record, capacity::stateOf(report));
  }
  Result<api::KubeletHealth> pingKubelet() override { return capacity::pingKubelet(located_); }
  Result<api::Preflight> preflight(const api::Limits& changes) override {
    // It looks at every file of every image.
    return runtime::askAgent(engine(), container(), api::RunPreflight{container().launcher, changes},
                             std::chrono::minutes(3));
  }
  Result<api::Sample> sample() override { return runtime::askAgent(engine(), container(), api::TakeSample{id_}); }
  api::Checked<api::KubeletState> changeKubelet(const api::KubeletChange& change) override {
    return capacity::changeKubelet(located_, change);
  }
  Result<> restart(const std::optional<api::KubeletSettings>& settings) override {
    if (settings) TRY(engine().api().writeFile(id_, api::kSettingsPath, settings->text()));
    return engine().api().restart(id_);
  }

 private:
  [[nodiscard]] runtime::Engine& engine() const { return *located_.engine; }
  [[nodiscard]] const runtime::Container& container() const { return *located_.container; }

  runtime::Located located_;
  const std::string id_;
  const std::shared_ptr<runtime::AgentPresence> agent_ = std::make_shared<runtime::AgentPresence>();
};

}  // namespace

std::shared_ptr<NodeContainer> asNodeContainer(runtime::Located located) {
  return std::make_shared<LiveContainer>(std::move(located));
}

api::Checked<std::shared_ptr<NodeContainer>> LiveEngines::locate(const api::Node& node) {
  return asNodeContainer(TRY(inventory_.locate(node)));
}

std::vector<std::shared_ptr<NodeContainer>> LiveEngines::namedLike(const api::Node& node) {
  std::vector<std::shared_ptr<NodeContainer>> containers;
  std::ranges::transform(inventory_.namedLike(node), std::back_inserter(containers), asNodeContainer);
  return containers;
}

api::Checked<std::shared_ptr<NodeContainer>> LiveEngines::find(const api::Originals& originals) {
  const std::optional<runtime::Located> found = TRY(inventory_.find(originals));
  return found ? asNodeContainer(*found) : nullptr;
}

}  // namespace nodefit::controller
