#include "engine_client.h"

#include <algorithm>

#include "invariants.h"
#include "nodefit/plan/node/kubelet_start.h"

namespace nodefit::sim {
namespace {

constexpr Calls::To kEngine = Calls::To::Engine;

class ModelContainer final : public controller::NodeContainer {
 public:
  ModelContainer(Model& model, Calls& calls, Machine& machine, const controller::Process* process)
      : model_(model),
        calls_(calls),
        machine_(machine),
        process_(process),
        id_(machine.containerId),
        host_(model.host()) {}

  [[nodiscard]] const std::string& id() const override { return id_; }
  [[nodiscard]] const api::Host& host() const override { return host_; }

  Result<plan::ObservedContainer> inspect() override {
    TRY(read());
    wasRunning_ = machine_.running;
    return plan::ObservedContainer{
        .name = machine_.name, .running = machine_.running, .startedAt = machine_.startedAt, .limits = machine_.limits};
  }

  Result<api::Usage> usage(const api::Pods& /*pods*/) override {
    TRY(read());
    podsAtLastCheck_ = machine_.pods.size();
    const api::Bytes ofPods = api::Bytes::of(api::amountOf(machine_.requests(), api::kMemory));
    return api::Usage{
        .node = {.memory = machine_.memoryInUse(), .swap = machine_.swapInUse(), .pids = api::Processes{40}},
        .pods = {.memory = ofPods}};
  }

  Result<std::shared_ptr<const api::Hardware>> machine() override {
    return std::make_shared<const api::Hardware>(api::CpuSet::firstN(kHostCpus));
  }

  Result<api::Record> loadRecord() override {
    TRY(read());
    return machine_.record.empty() ? api::Record{.originals = {id_, kEngineId}} : machine_.record;
  }

  Result<api::Record> storeRecord(const api::Record& record) override {
    const std::string what = fmt::format("has the record {}{}{}", record.originals.limits.text(),
                                         record.trial ? ", a trial" : "", record.failure ? ", a failure" : "");
    TRY(write(record.trial ? "action: record a trial" : "action: write the record", what, [&]() -> Result<> {
      if (!calls_.isIgnored()) machine_.record = record;
      machine_.diskAwaitsStart |= record.empty() && machine_.files.empty() && !model_.nodes.find(machine_.name);
      return {};
    }));
    return loadRecord();
  }

  Result<api::KubeletSettings> readKubeletSettings() override {
    TRY(read());
    return machine_.files;
  }

  Result<> resize(const api::Limits& /*current*/, const api::Limits& changes) override {
    return write("action: resize", "is resized to " + changes.text(), [&]() -> Result<> {
      if (calls_.isIgnored()) return {};
      const bool belowUse = machine_.running && changes.memory && changes.memory < machine_.memoryInUse();
      const bool belowAPod = machine_.running && changes.cpu && changes.cpu < machine_.shown.podViewCpu;
      if ((belowUse || belowAPod) && host_.cgroupVersion == 1) {
        return fail(ErrorKind::Failed, "device or resource busy");
      }
      const bool grewAfterCheck = machine_.pods.size() > podsAtLastCheck_;
      if (process_ != nullptr) checkResize(model_, machine_, changes, hadLease_, grewAfterCheck);
      const AdvertisingCheck check(model_, machine_);
      const bool takesAway = changes.cpus || !api::limitsBelow(changes, machine_.limits).empty();
      machine_.limits = changes.orElse(machine_.limits);
      if (takesAway) check.verify();
      model_.engineEvents.push_back(machine_.name);
      return {};
    });
  }

  Result<> restart(const std::optional<api::KubeletSettings>& settings) override {
    return write(settings ? "action: restart a node as it was" : "action: restart a node", "is restarted",
                 [&]() -> Result<> {
                   require(settings || std::exchange(isPreparedToRestart_, false),
                           "{} is restarted unprepared, or for nothing", machine_.name);
                   if (calls_.isIgnored()) return {};
                   machine_.files = settings.value_or(machine_.files);
                   ++machine_.restarts;
                   model_.startContainer(machine_);
                   machine_.kubeletUpAt = model_.now + calls_.kubeletDelay();
                   machine_.kubeletBrokeAtStart = machine_.kubeletBreaks && !settings && !machine_.files.empty();
                   machine_.kubeletHasDied |= machine_.kubeletBrokeAtStart;
                   return {};
                 });
  }

  Result<api::KubeletState> probeKubelet(int /*kubeletMinor*/) override {
    if (!machine_.syncable) return api::KubeletState{.obstacle = "it has no systemd"};
    TRY(read());
    if (wasRunning_) TRY(runCommand());
    return state();
  }

  Result<std::pair<api::Record, api::KubeletState>> quickProbe() override {
    const api::KubeletState kubelet = TRY(probeKubelet(0));
    const api::Record record = TRY(loadRecord());
    return std::pair(record, kubelet);
  }

  Result<api::KubeletHealth> pingKubelet() override {
    TRY(read());
    TRY(runCommand());
    return api::KubeletHealth{.healthy = machine_.syncable && model_.kubeletRuns(machine_), .hasReadPods = true};
  }

  Result<api::Preflight> preflight(const api::Limits& /*changes*/) override {
    TRY(read());
    TRY(runCommand());
    return api::Preflight{.diskInUse = kFilesOfANode, .freeOnHost = api::mebibytes(50 << 10)};
  }

  Result<api::Sample> sample() override { return fail(ErrorKind::NotFound, "no reconciler asks for one"); }

  api::Checked<api::KubeletState> changeKubelet(const api::KubeletChange& change) override {
    api::Checked<> outcome;
    std::string settings = change.settings.text();
    std::ranges::replace(settings, '\n', ' ');
    const auto effect = [&]() -> Result<> {
      if (wasRunning_) TRY(runCommand());
      outcome = tryChange(change);
      return {};
    };
    TRY(api::withReason(api::Reason::RuntimeUnavailable,
                        write(change.restart ? "action: restart a kubelet" : "action: resize a kubelet live",
                              "has the kubelet settings " + settings, effect)));
    TRY(outcome);
    return state();
  }

 private:
  api::Checked<> tryChange(const api::KubeletChange& change) {
    if (machine_.readOnly) return api::refuse(api::Reason::KubeletSyncFailed, "read-only file system");
    const bool restarts = change.restart && wasRunning_;
    if (restarts && process_ != nullptr) checkRestart(model_, machine_, change, hadLease_);
    const bool restartsAlone = restarts && !change.restartsNode;
    isPreparedToRestart_ = restarts && change.restartsNode && machine_.needsRestartFor(change.settings);
    if (restartsAlone && (machine_.kubeletBreaks || machine_.kubeletIsDead) && !change.settings.empty()) {
      return api::refuse(api::Reason::KubeletSyncFailed, "the kubelet broke");
    }
    machine_.files = change.settings;
    machine_.diskAwaitsStart |= change.settings.empty() && !change.restart && !model_.nodes.find(machine_.name);
    if (!wasRunning_) return {};
    machine_.shown = change.settings;
    machine_.kubelet.mayRestartNode &= change.settings.empty() || change.settings.mayRestartNode;
    // A kubelet with mounts of its own cannot be given one while it runs.
    if (machine_.restart == api::Restart::Alone && !machine_.kubelet.memory) machine_.shown.memory.reset();
    if (!restartsAlone) return {};
    ++machine_.restarts;
    machine_.kubeletUpAt = model_.now + calls_.kubeletDelay();
    machine_.startKubelet();
    return {};
  }

  [[nodiscard]] api::KubeletState state() const {
    if (!wasRunning_) return {.settings = machine_.files, .started = machine_.files};
    const plan::PodsCgroup pods = plan::podsCgroupFor(machine_.shown, host_.cgroupVersion);
    return {.restart = machine_.restart,
            .settings = machine_.files,
            .started = machine_.kubelet,
            .drifted = machine_.shown == machine_.files ? StringMap() : StringMap{{"kubelet", ""}},
            .healthy = model_.kubeletRuns(machine_),
            .config = machine_.config,
            .podMemoryLimit = pods.memory,
            .podCpuWeight = pods.cpuWeight,
            .enforced = {.disk = machine_.disk, .bandwidth = machine_.shown.limits.bandwidth}};
  }

  Result<> runCommand() {
    if (!machine_.running) return fail(ErrorKind::Conflict, "the container is not running");
    if (!machine_.isStarved() && model_.now >= machine_.hangsUntil) return {};
    model_.now += std::chrono::seconds(20);
    return fail(ErrorKind::Stuck, "the command did not finish");
  }

  [[nodiscard]] Result<> checkExists() const {
    if (machine_.containerId == id_) return {};
    return fail(ErrorKind::Conflict, "the container has been removed");
  }

  Result<> read() {
    TRY(calls_.read(kEngine));
    return checkExists();
  }

  Result<> write(const char* action, const std::string& what, const auto& effect) {
    hadLease_ = process_ != nullptr && process_->holdsLease();
    return calls_.write(kEngine, action, machine_.name + " " + what, [&]() -> Result<> {
      TRY(checkExists());
      return effect();
    });
  }

  Model& model_;
  Calls& calls_;
  Machine& machine_;
  const controller::Process* process_;
  const std::string id_;
  const api::Host host_;
  std::size_t podsAtLastCheck_ = SIZE_MAX;
  bool isPreparedToRestart_ = false;
  bool hadLease_ = false;   ///< When the last write was sent.
  bool wasRunning_ = true;  ///< At the last inspection, which decides between a command and the archive API.
};

}  // namespace

api::Checked<std::shared_ptr<controller::NodeContainer>> EngineClient::locate(const api::Node& node) {
  if (model_.machines.at(node.name).isHidden) return api::refuse(api::Reason::ContainerNotFound, "two could be it");
  if (model_.machines.at(node.name).containerId.empty()) return api::refuse(api::Reason::ContainerNotFound, "none");
  return containerOf(node.name);
}

std::shared_ptr<controller::NodeContainer> EngineClient::containerOf(const std::string& name) {
  return std::make_shared<ModelContainer>(model_, calls_, model_.machines.at(name), process_);
}

api::Checked<std::shared_ptr<controller::NodeContainer>> EngineClient::find(const api::Originals& originals) {
  for (const auto& [name, machine] : model_.machines) {
    if (machine.containerId == originals.containerId) return containerOf(name);
  }
  return nullptr;
}

std::map<std::string, api::CpuSet> EngineClient::pinnedContainers(const std::string& /*engineId*/) const {
  std::map<std::string, api::CpuSet> pinned;
  for (const auto& [name, machine] : model_.machines) {
    const api::CpuSet cpus = machine.limits.cpus.value_or(api::CpuSet());
    if (!cpus.empty()) pinned[machine.containerId] = cpus;
  }
  return pinned;
}

}  // namespace nodefit::sim
