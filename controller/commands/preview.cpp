#include "commands/preview.h"

#include <nlohmann/json.hpp>

#include "reconcile/parallel.h"

namespace nodefit::commands {
namespace {

std::string quantityText(std::string_view resource, const std::optional<api::Quantity>& amount) {
  return amount ? api::roughly(resource, *amount) : "-";
}

api::NodeResources figuresAfter(const controller::Forecast& forecast, const api::Node& node) {
  api::NodeResources after = forecast.plan ? forecast.plan->finishNode.figures : api::NodeResources{};
  after.insert(node.state.figures.begin(), node.state.figures.end());
  return after;
}

std::string allocatableChange(const api::Node& node, api::NodeResources after, std::string_view resource) {
  const api::NodeResource figure = api::NodeResource::allocatable(resource);
  const std::string before = quantityText(resource, node.shown(figure));
  return after[figure] == node.shown(figure) ? before : before + " → " + quantityText(resource, after[figure]);
}

api::Size sizeOf(const plan::DesiredBinding& desired) {
  return desired.release ? api::Size{} : desired.finalSize.value_or(desired.assignment.size);
}

std::string restartText(const plan::NodePlan& plan) {
  if (!plan.restartsKubelet()) return plan.kubelet ? "live" : "-";
  return fmt::format("{} for {}", plan.restartsNode ? "node restart" : "restart", join(plan.restartFor, ", "));
}

std::string profileOf(const plan::DesiredBinding& desired) {
  return desired.release || desired.empties ? "" : desired.assignment.profile;
}

}  // namespace

Preview::Preview(controller::Manager& manager, const Change& change, Depth depth, const std::stop_token& stop) {
  const plan::Fleet fleet = fleetAfter(change, manager, stop);
  const plan::Decision decision = plan::decide(fleet);
  const std::set<std::string> changed = change.names();
  for (const auto& [name, desired] : decision.bindings) {
    const bool getsAnotherSize = desired.existing && sizeOf(desired) != desired.existing->assignment.size;
    if (desired.node) rows_.push_back({name, desired, changed.contains(desired.assignment.profile) || getsAnotherSize});
  }
  const controller::LiveProcess clock(nullptr);
  controller::forEachInParallel(rows_.size(), controller::OperatorOptions{}.workers, [&](std::size_t i) {
    Row& row = rows_[i];
    const api::Assignment& assignment = row.desired.assignment;
    if (const auto container = manager.engines.locate(*row.desired.node)) row.host = (*container)->host();
    if (depth == Depth::WarningsOnly) {
      const bool mayKill = row.concerned && assignment.shrinkPolicy == api::ShrinkPolicy::Force;
      if (mayKill) {
        row.forecast = forecast(manager.environment, row.desired, clock, controller::Look::InsideUnlessGrowing);
      }
      return;
    }
    row.forecast = forecast(manager.environment, row.desired, clock);
    const auto cluster = manager.clusters.resolve(assignment);
    if (!row.forecast.plan || !cluster) return;
    row.room =
        roomOn(**cluster, assignment.nodeName, figuresAfter(row.forecast, *row.desired.node), sizeOf(row.desired));
    row.reservation = suggestedReservation(sizeOf(row.desired), *row.forecast.container);
  });
  for (const Row& row : rows_) noteFindings(row);
  for (const ProfileFile& file : change.stored) {
    const std::string& name = file.profile.meta.name;
    const auto [condition, nodes, hasBindings] = plan::summarize(file.profile, fleet, decision);
    const bool isAtRest = api::isInProgress(condition.reason) || api::isPaused(condition.reason);
    if (nodes.matched == 0 && !isAtRest && !hasBindings) {
      refusals_.push_back(fmt::format("profile {}: {}: {}", name, api::nameOf(condition.reason), condition.message));
    }
    // Profiles that are applied together are meant to overlap as they do.
    std::ranges::move(plan::warningsOnRivals(name, decision, changed), std::back_inserter(warnings_));
  }
}

void Preview::noteFindings(const Row& row) {
  const std::string& node = row.desired.assignment.nodeName;
  const auto [reason, message] = row.forecast.condition;
  if (api::isFault(reason)) {
    const bool isSizedAllTheSame = reason == api::Reason::RestartRequired || reason == api::Reason::NodeNotReady;
    std::vector<std::string>& findings = isSizedAllTheSame ? shortfalls_ : refusals_;
    (row.concerned ? findings : warnings_)
        .push_back(fmt::format("node {}: {}: {}", node, api::nameOf(reason), message));
  }
  if (!row.concerned) return;
  if (const auto lifted = plan::warningOnHandOver(row.desired)) warnings_.push_back(node + ": " + *lifted);
  for (const std::string& warning : row.forecast.warnings) warnings_.push_back(fmt::format("{}: {}", node, warning));
}

void Preview::sayNodes() const {
  std::vector<std::vector<std::string>> table{
      {"NODE", "PROFILE", "ALLOCATABLE CPU", "ALLOCATABLE MEMORY", "LEFT FOR PODS", "KUBELET", "HELD BY", "CONTAINER"}};
  const auto orDash = [](const std::string& text) { return text.empty() ? "-" : text; };
  for (const Row& row : rows_) {
    const api::Node& node = *row.desired.node;
    const api::NodeResources after = figuresAfter(row.forecast, node);
    std::vector<std::string>& cells = table.emplace_back(
        std::vector{node.name, orDash(profileOf(row.desired)), allocatableChange(node, after, api::kCpu),
                    allocatableChange(node, after, api::kMemory), orDash(roomText(row.room))});
    if (const auto& steps = row.forecast.plan) {
      cells.insert(cells.end(), {restartText(*steps), row.desired.release ? "-" : steps->hold.text(),
                                 steps->resize.empty() ? "no change" : steps->resize.text()});
    } else {
      cells.insert(cells.end(), {"-", "-", paint(toneOf(steps.error().reason), api::nameOf(steps.error().reason))});
    }
  }
  if (!rows_.empty()) sayTable(table);
}

std::vector<std::string> Preview::totals(bool onlyOverHost) const {
  struct Sum {
    api::Host host;
    api::MilliCpu cpu;
    api::Bytes memory;
  };
  std::map<std::string, Sum> sums;
  for (const Row& row : rows_) {
    if (!row.forecast.plan || !row.host) continue;
    const api::Limits limits = sizeOf(row.desired).limits;
    Sum& sum = sums.try_emplace(row.host->engineId, *row.host).first->second;
    sum.cpu.value += limits.usableCpu().value_or(api::MilliCpu{}).value;
    sum.memory.value += limits.memory.value_or(api::Bytes{}).value;
  }
  std::vector<std::string> lines;
  for (const auto& [id, sum] : sums) {
    const bool over = sum.cpu > api::wholeCpus(sum.host.cpuCount) || sum.memory > sum.host.memory;
    if (onlyOverHost && !over) continue;
    lines.push_back(fmt::format("Limits total {} of {} CPUs and {} of {} memory on {}{}.", sum.cpu.text(),
                                sum.host.cpuCount, roughly(sum.memory), roughly(sum.host.memory), sum.host.product,
                                over ? ": together the nodes can still overload the host" : ""));
  }
  return lines;
}

void Preview::sayAll() const {
  sayNodes();
  for (const std::string& line : totals(/*onlyOverHost=*/false)) say(line);
  std::map<std::string, api::Bytes> reservations;
  for (const Row& row : rows_) {
    if (!row.forecast.plan || !row.concerned) continue;
    for (const std::string& note : row.forecast.plan->notes) {
      sayStep(Tone::Waiting, fmt::format("{}: note: {}", row.desired.assignment.nodeName, note));
    }
    if (!row.reservation) continue;
    api::Bytes& most = reservations[row.desired.assignment.profile];
    most = std::max(most, *row.reservation);
  }
  for (const auto& [profile, memory] : reservations) sayStep(Tone::Waiting, reservationAdvice(profile, memory));
  for (const std::string& warning : warnings_) sayStep(Tone::Waiting, "warning: " + warning);
  sayRefusals();
}

void Preview::sayWarnings() const {
  for (const std::string& line : totals(/*onlyOverHost=*/true)) sayStep(Tone::Waiting, "warning: " + line);
  for (const std::string& warning : warnings_) sayStep(Tone::Waiting, "warning: " + warning);
}

void Preview::sayRefusals() const {
  for (const std::string& refusal : refusals_) sayStep(Tone::Bad, refusal);
  for (const std::string& shortfall : shortfalls_) sayStep(Tone::Bad, shortfall);
}

void Preview::sayJson() const {
  Json nodes = Json::array();
  for (const Row& row : rows_) {
    const auto& steps = row.forecast.plan;
    Json node{{"name", row.desired.assignment.nodeName},
              {"profile", profileOf(row.desired)},
              {"reason", api::nameOf(row.forecast.condition.reason)},
              {"message", row.forecast.condition.message},
              {"restartsKubelet", steps && steps->restartsKubelet()},
              {"restartsNode", steps && steps->restartsNode},
              {"restartFor", steps ? steps->restartFor : std::vector<std::string>()},
              {"heldBy", steps ? steps->hold.text() : ""},
              {"resize", api::encodeLimits(steps ? steps->resize : api::Limits{})},
              {"left", Json::object()}};
    for (const auto& [figure, amount] : figuresAfter(row.forecast, *row.desired.node)) {
      const auto before = row.desired.node->shown(figure);
      if (before) node["before"][figure.text()] = before->text();
      if (amount) node["after"][figure.text()] = amount->text();
    }
    for (const auto& [resource, amount] : row.room) node["left"][resource] = amount.text();
    nodes.push_back(std::move(node));
  }
  std::vector<std::string> refusals = refusals_;
  refusals.insert(refusals.end(), shortfalls_.begin(), shortfalls_.end());
  say(serialize({{"nodes", nodes}, {"warnings", warnings_}, {"refusals", refusals}}, 2));
}

controller::Memories Preview::memories() const {
  controller::Memories memories;
  for (const Row& row : rows_) memories[row.bindingName] = row.forecast.memory;
  return memories;
}

Result<> Preview::outcome() const {
  const std::size_t count = refusals_.size() + shortfalls_.size();
  if (count == 0) return {};
  return fail(ErrorKind::Failed, "applying this would meet {}", counted(count, "refusal"));
}

Result<> Preview::requireNoRefusal(std::string (*reword)(std::string)) const {
  if (refusals_.empty()) return {};
  return fail(ErrorKind::Failed, "{}\nNothing was changed.", reword(join(refusals_, "\n")));
}

std::set<std::string> Preview::nodesThatTakeNoThreshold() const {
  std::set<std::string> names;
  for (const Row& row : rows_) {
    const api::KubeletState& kubelet = row.forecast.seen.kubelet;
    const bool hasItsOwn =
        kubelet.config.hardMemory.of(sizeOf(row.desired).limits.memory.value_or(api::Bytes{})).value > 0;
    const bool cannotBeTold = !kubelet.obstacle.empty() || kubelet.restart == api::Restart::Never;
    if (hasItsOwn || cannotBeTold) names.insert(row.desired.assignment.nodeName);
  }
  return names;
}

api::ResourceList roomOn(controller::Cluster& cluster, const std::string& nodeName, const api::NodeResources& figures,
                         const api::Size& size) {
  api::ResourceList room;
  for (const auto& [resource, capacity] : size.advertisedCapacity()) {
    const auto shown = figures.find(api::NodeResource::allocatable(resource));
    const bool matters = resource == api::kCpu || resource == api::kMemory;
    if (matters && shown != figures.end()) room[resource] = shown->second.value_or(api::Quantity());
  }
  const Result<api::Pods> pods = room.empty() ? api::Pods() : cluster.recentPods(nodeName);
  if (!pods) return {};
  for (auto& [resource, left] : room) {
    for (const api::Pod& pod : *pods) left = std::max(left - api::amountOf(pod.requests, resource), api::Quantity());
  }
  return room;
}

std::string roomText(const api::ResourceList& room) {
  std::vector<std::string> parts;
  for (const auto& [resource, amount] : room) parts.push_back(resource + " " + quantityText(resource, amount));
  return join(parts, ", ");
}

std::optional<api::Bytes> suggestedReservation(const api::Size& size, controller::NodeContainer& container) {
  if (!size.limits.memory || size.reserved.contains(api::kMemory)) return std::nullopt;
  const Result<api::Usage> usage = container.usage({});
  if (!usage) return std::nullopt;
  // Half as much again, since the daemons grow with each pod, in steps of 64Mi.
  const std::int64_t daemons = std::max<std::int64_t>(
      usage->node.memory.value_or(api::Bytes{}).value - usage->pods.memory.value_or(api::Bytes{}).value, 0);
  const std::int64_t step = api::mebibytes(64).value;
  return api::Bytes{((daemons * 3 / 2 / step) + 1) * step};
}

std::string reservationAdvice(const std::string& profile, api::Bytes memory) {
  return fmt::format("profile {} keeps no memory for the node's own daemons; consider `reserved: {{memory: {}}}`",
                     profile, memory.text());
}

}  // namespace nodefit::commands
