#include "session/outage.h"

#include <algorithm>

#include "nodefit/capacity/node_service.h"
#include "nodefit/capacity/node_status.h"
#include "output/advice.h"
#include "output/terminal.h"
#include "reconcile/parallel.h"
#include "session/rescue.h"

namespace nodefit::commands {
namespace {

/// In a control plane's container, it holds the API server's address. Its Node cannot be read while it is stopped.
constexpr const char* kStoppedMarkPath = "/var/lib/nodefit-stopped";
constexpr Duration kOutagePoll{250};

/// The scheduler's message goes on to say why preemption did not help, for each node again.
std::string_view firstSentenceOf(std::string_view message) { return message.substr(0, message.find(". ")); }

}  // namespace

plan::Fleet ownFleetOf(controller::Manager& manager) {
  return {.nodes = {{manager.owner, manager.clusters.own().nodes()}},
          .ownClusterId = manager.owner,
          .machines = manager.machines.all()};
}

Outage::Outage(controller::Manager& manager, const Options& options, std::stop_token stop)
    : manager_(manager),
      options_(options),
      stop_(std::move(stop)),
      deadline_(Clock::now() + std::chrono::seconds(options.timeoutSeconds)) {}

Result<> Outage::locate(const plan::Snapshot<api::Node>& nodes) {
  for (const auto& node : nodes) {
    // A node that an interrupted `start` has started has another machine ID, and perhaps another address.
    api::Node known = *node;
    if (node->state.isStopped) known.state = {.providerId = node->state.providerId};
    const api::Checked<runtime::Located> located = manager_.inventory->locate(known);
    if (!located) {
      return fail(ErrorKind::Failed, "node {}: {}\nNothing was changed.", node->name, located.error().message);
    }
    if (located->container->tool == runtime::NodeTool::Minikube) {
      return fail(ErrorKind::Invalid,
                  "node {0}: Unsupported: only minikube can start it again; use `minikube node stop {0}`", node->name);
    }
    targets_.push_back({node, *located});
  }
  return {};
}

Result<> Outage::forEachTarget(const std::function<Result<>(const Target&)>& step) {
  std::vector<Result<>> results(targets_.size());
  controller::forEachInParallel(targets_.size(), options_.reconcile.workers, [&](std::size_t i) {
    results[i] = within("node " + targets_[i].node->name, step(targets_[i]));
  });
  for (const Result<>& result : results) TRY(result);
  return {};
}

Result<> Outage::annotate(const Target& target) {
  TRY(capacity::markStopped(manager_.client, *target.node));
  if (!target.node->isControlPlane()) return {};
  return target.located.engine->api().writeFile(target.located.container->id, kStoppedMarkPath,
                                                manager_.connection.endpoint.url);
}

Result<> Outage::cutPower(const Target& target) {
  const runtime::EngineApi& api = target.located.engine->api();
  const std::string& id = target.located.container->id;
  const Result<> killed = api.kill(id);
  const runtime::Container after = TRY(api.inspect(id));
  if (!after.running && !after.paused && !after.restarting) return {};
  TRY(killed);
  return fail(ErrorKind::Failed, "the engine accepted the kill, but the container still runs");
}

Result<> Outage::putOutOfService(const Target& target) {
  return capacity::putOutOfService(manager_.client, target.node->name);
}

Result<> Outage::stop() {
  TRY(forEachTarget(std::bind_front(&Outage::annotate, this)));
  TRY(forEachTarget(cutPower));
  for (const Target& target : targets_) sayStep(Tone::Good, target.node->name + ": stopped");
  if (!options_.evict) say("Kubernetes moves their pods in about six minutes; with --evict it takes seconds.");
  say("To start them again: " + commandFor("start", options_.target));
  return {};
}

Result<plan::Evacuation> Outage::awaitScheduler(const api::Pods& before) {
  // The scheduler tries a pod again a moment after the one that it replaces has gone.
  constexpr Duration kLastWord = std::chrono::seconds(2);
  std::set<std::string> stopped;
  for (const Target& target : targets_) stopped.insert(target.node->name);
  for (Time undecidedAt = Clock::now();;) {
    const api::Pods now = TRY(capacity::readPods(manager_.client, "", capacity::Phases::Unfinished, /*mayLag=*/true));
    plan::Evacuation evacuation = plan::judgeEvacuation(stopped, before, now);
    if (!evacuation.pending.empty()) undecidedAt = Clock::now();
    const bool isDecided =
        evacuation.pending.empty() && (evacuation.homeless.empty() || Clock::now() - undecidedAt > kLastWord);
    if (isDecided || Clock::now() > deadline_) return evacuation;
    if (!sleepFor(kOutagePoll, stop_)) return fail(ErrorKind::Cancelled, "interrupted");
  }
}

Result<> Outage::stopAndEvict() {
  const plan::Snapshot<api::Node> nodes = manager_.clusters.own().nodes();
  const auto isControlPlane = [](const auto& node) { return node->isControlPlane(); };
  if (std::ranges::count_if(targets_, isControlPlane, &Target::node) == std::ranges::count_if(nodes, isControlPlane)) {
    return fail(ErrorKind::Invalid, "with no control plane, nothing can move a pod; leave out --evict");
  }
  const api::Pods before = TRY(capacity::readPods(manager_.client, "", capacity::Phases::Unfinished, /*mayLag=*/false));
  TRY(stop());
  TRY(forEachTarget(std::bind_front(&Outage::putOutOfService, this)));
  plan::Evacuation evacuation = TRY(awaitScheduler(before));
  for (const std::string& pod : evacuation.pending) {
    evacuation.homeless[pod] = fmt::format("nothing took its place in {} s", options_.timeoutSeconds);
  }
  for (const auto& [pod, why] : evacuation.homeless) {
    sayStep(Tone::Bad, wrapped(fmt::format("{}: {}", pod, firstSentenceOf(why)), kColumns - 2));
  }
  if (!evacuation.homeless.empty()) {
    return fail(ErrorKind::Invalid, "{} found no other node", counted(evacuation.homeless.size(), "pod"));
  }
  const std::string placed =
      fmt::format("The scheduler placed {} elsewhere. Readiness was not checked.", counted(evacuation.moved, "pod"));
  sayStep(Tone::Good, evacuation.moved == 0 ? "No pod had to move." : placed);
  return {};
}

Result<> Outage::givePower(const Target& target) {
  const runtime::Container& container = *target.located.container;
  return container.running ? Result<>() : target.located.engine->api().start(container.id);
}

/// The annotation goes last, so that an interrupted `start` finds the node again.
Result<> Outage::awaitReport(const Target& target) {
  const runtime::EngineApi& api = target.located.engine->api();
  const std::string& id = target.located.container->id;
  const std::string& name = target.node->name;
  const WallTime startedAt = parseTime(TRY(api.inspect(id)).startedAt).value_or(WallTime());
  while (true) {
    const Result<Value> read = manager_.client.get(capacity::nodeCollection().item(name));
    if (read && plan::isBack(api::decodeNode(*read), startedAt)) break;
    if (!sleepFor(kOutagePoll, stop_)) return fail(ErrorKind::Cancelled, "interrupted");
    if (Clock::now() < deadline_) continue;
    return fail(ErrorKind::Failed, "it was started, but is not Ready after {} s; see `kubectl describe node {}`",
                options_.timeoutSeconds, name);
  }
  if (target.node->isControlPlane()) TRY(api.exec(id, {"rm", "-f", kStoppedMarkPath}));
  TRY(capacity::putBackInService(manager_.client, name));
  sayStep(Tone::Good, name + ": started");
  return {};
}

Result<> Outage::start() {
  // One after the other, since the engine then gives them the same addresses in most cases.
  for (const Target& target : targets_) TRY(within("node " + target.node->name, givePower(target)));
  return forEachTarget(std::bind_front(&Outage::awaitReport, this));
}

Result<bool> startControlPlane(const Options& options, const std::stop_token& stop) {
  const kube::Connection connection = TRY(kube::loadConnection(options.target.kubeconfig, options.target.context));
  const auto inventory = TRY(listContainers(options.target, options.target.matchUnlabeled, stop));
  bool anyIsMarked = false;
  for (const auto& [engine, container] : inventory->all()) {
    if (engine->api().readFile(container->id, kStoppedMarkPath) != connection.endpoint.url) continue;
    if (!container->running) TRY(within("node " + container->name, engine->api().start(container->id)));
    sayStep(Tone::Waiting, container->name + ": waiting for the API server");
    anyIsMarked = true;
  }
  kube::Client client(connection, std::chrono::seconds(3));
  const Time deadline = Clock::now() + std::chrono::seconds(options.timeoutSeconds);
  while (anyIsMarked && !kube::clusterIdentity(client) && Clock::now() < deadline && sleepFor(kOutagePoll, stop)) {
  }
  return anyIsMarked;
}

}  // namespace nodefit::commands
