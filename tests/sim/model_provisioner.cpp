#include "model_provisioner.h"

#include "pool_invariants.h"

namespace nodefit::sim {

using plan::KindCluster;

Result<std::optional<plan::WorkerContainer>> ModelProvisioner::inspect(const KindCluster& /*cluster*/,
                                                                       const api::Machine& machine) {
  TRY(calls_.read(Calls::To::Engine));
  const auto found = model_.machines.find(machine.nodeName());
  if (found == model_.machines.end() || found->second.containerId.empty()) return std::nullopt;
  const Machine& worker = found->second;
  return plan::WorkerContainer{
      .id = worker.containerId,
      .isOwn = worker.madeFor == machine.meta.uid,
      .sizeDigest = worker.sizeDigest,
      .volume = "volume-of-" + worker.containerId,
      .running = worker.running,
      .startedAt = worker.startedAt == WallTime() ? std::nullopt : std::optional(worker.startedAt),
      .hasBooted = worker.running && model_.now >= worker.bootsAt};
}

Result<plan::HostRoom> ModelProvisioner::measureHost(const KindCluster& /*cluster*/) {
  TRY(calls_.read(Calls::To::Engine));
  return plan::HostRoom{.inotifyInstances = 512, .freeDisk = api::mebibytes(50 << 10)};
}

Result<> ModelProvisioner::create(const KindCluster& /*cluster*/, const api::Machine& machine,
                                  const plan::Birth& birth) {
  const std::string name = machine.nodeName();
  return calls_.write(Calls::To::Engine, "action: create a worker", name + " is created", [&]() -> Result<> {
    Machine& worker = model_.machines[name];
    if (!worker.containerId.empty()) return fail(ErrorKind::Conflict, "the name is in use");
    worker = {.name = name, .madeFor = machine.meta.uid, .sizeDigest = birth.digest()};
    worker.containerId = fmt::format("container-{}", ++model_.serial);
    worker.running = false;
    worker.limits = birth.limits.orElse(worker.created);
    model_.engineVolumes.insert("volume-of-" + worker.containerId);
    model_.engineEvents.push_back(name);
    checkRoomWasMade(model_, worker);
    return {};
  });
}

Result<> ModelProvisioner::actOn(const api::Machine& machine, const char* action,
                                 const std::function<Result<>(Machine&)>& effect) {
  return calls_.write(Calls::To::Engine, action, fmt::format("{}: {}", machine.nodeName(), action), [&]() -> Result<> {
    Machine& worker = model_.machines.at(machine.nodeName());
    if (worker.containerId != machine.status.containerId) return fail(ErrorKind::NotFound, "no such container");
    require(worker.madeFor == machine.meta.uid, "{} is touched, and was not made for its Machine", worker.name);
    return effect(worker);
  });
}

Result<> ModelProvisioner::start(const KindCluster& /*cluster*/, const api::Machine& machine) {
  return actOn(machine, "action: start a worker", [this](Machine& worker) -> Result<> {
    model_.startContainer(worker);
    worker.bootsAt = model_.now + calls_.kubeletDelay();
    return {};
  });
}

Result<> ModelProvisioner::copyImages(const KindCluster& /*cluster*/, const api::Machine& machine) {
  return actOn(machine, "action: copy images", [this](Machine& worker) -> Result<> {
    require(model_.now >= worker.bootsAt, "a command runs in {} before it has booted", worker.name);
    worker.hasImages = true;
    return {};
  });
}

Result<> ModelProvisioner::prepareJoin(const KindCluster& /*cluster*/, const api::Machine& machine,
                                       plan::JoinOptions options) {
  TRY(calls_.write(Calls::To::Engine, "action: make a token", "a token is made", [&]() -> Result<> {
    model_.tokens.insert(machine.meta.uid);
    return {};
  }));
  return actOn(machine, "action: write kubeadm's files", [&](Machine& worker) -> Result<> {
    worker.tokenExpiry = model_.now + std::chrono::minutes(5);
    worker.joinsTainted = options.isTainted;
    return {};
  });
}

Result<> ModelProvisioner::join(const KindCluster& /*cluster*/, const api::Machine& machine) {
  return actOn(machine, "action: join a worker", [&](Machine& worker) -> Result<> {
    const bool hasToken = model_.now < std::exchange(worker.tokenExpiry, Time());
    require(hasToken || worker.hasJoined, "{} joins with no valid token", worker.name);
    if (!worker.running) return fail(ErrorKind::Conflict, "the container is not running");
    if (std::exchange(worker.hasJoined, !model_.joinsFail || worker.hasJoined)) return {};
    if (model_.joinsFail) return fail(ErrorKind::Failed, "kubeadm join: no route to the API server");
    require(worker.hasImages, "{} joins without its images", worker.name);
    require(!model_.nodes.find(worker.name), "{} joins under the name of another Node", worker.name);
    model_.registerWorker(worker, machine.nodeLabels, worker.joinsTainted);
    checkBornAtItsSize(model_, worker);
    return {};
  });
}

Result<> ModelProvisioner::revokeTokens(const KindCluster& /*cluster*/, const api::Machine& machine) {
  return calls_.write(Calls::To::Engine, "action: revoke a token", "a token is revoked", [&]() -> Result<> {
    model_.tokens.erase(machine.meta.uid);
    return {};
  });
}

Result<> ModelProvisioner::remove(const KindCluster& /*cluster*/, const api::Machine& machine) {
  const auto removeContainer = [&](Machine& worker) -> Result<> {
    checkMayBeRemoved(model_, worker, machine);
    model_.engineVolumes.erase("volume-of-" + worker.containerId);
    model_.removeContainer(worker);
    return {};
  };
  const Result<> removed =
      machine.status.containerId.empty() ? Result<>() : actOn(machine, "action: remove a worker", removeContainer);
  if (!failedWith(removed, ErrorKind::NotFound)) TRY(removed);
  TRY(calls_.read(Calls::To::Engine));
  model_.engineVolumes.erase(machine.status.volume);
  return {};
}

}  // namespace nodefit::sim
