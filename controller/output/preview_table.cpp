#include "output/preview_table.h"

#include <nlohmann/json.hpp>

#include "output/terminal.h"

namespace nodefit::commands {
namespace {

using controller::NodePreview;
using controller::Preview;

std::string quantityText(std::string_view resource, const std::optional<api::Quantity>& amount) {
  return amount ? api::roughly(resource, *amount) : "-";
}

std::string allocatableChange(const NodePreview& node, std::string_view resource) {
  const api::NodeResource allocatable = api::NodeResource::allocatable(resource);
  const std::optional<api::Quantity> before = node.desired.node->shown(allocatable);
  const std::optional<api::Quantity> after = node.resourcesAfter()[allocatable];
  return quantityText(resource, before) + (after == before ? "" : " → " + quantityText(resource, after));
}

std::string restartText(const plan::NodePlan& plan) {
  if (!plan.restartsKubelet()) return plan.kubelet ? "live" : "-";
  return fmt::format("{} for {}", plan.restartsNode ? "node restart" : "restart", join(plan.restartFor, ", "));
}

std::string profileOf(const plan::DesiredBinding& desired) {
  return desired.restores() ? "" : desired.assignment.profile;
}

void sayNodeTable(const Preview& preview) {
  std::vector<std::vector<std::string>> table{
      {"NODE", "PROFILE", "ALLOCATABLE CPU", "ALLOCATABLE MEMORY", "LEFT FOR PODS", "KUBELET", "HELD BY", "CONTAINER"}};
  const auto orDash = [](const std::string& text) { return text.empty() ? "-" : text; };
  for (const NodePreview& node : preview.nodes) {
    if (!node.forecast) continue;
    std::vector<std::string>& cells = table.emplace_back(
        std::vector{node.desired.node->name, orDash(profileOf(node.desired)), allocatableChange(node, api::kCpu),
                    allocatableChange(node, api::kMemory), orDash(roomText(node.room))});
    if (const plan::NodePlan* steps = node.steps()) {
      cells.insert(cells.end(), {restartText(*steps), node.desired.release ? "-" : steps->hold.text(),
                                 steps->resize.empty() ? "no change" : steps->resize.text()});
    } else {
      const api::Reason reason = node.forecast->condition.reason;
      cells.insert(cells.end(), {"-", "-", paint(toneOf(reason), api::nameOf(reason))});
    }
  }
  if (table.size() > 1) sayTable(table);
}

/// A line for each engine, on how much of its host the limits come to.
std::vector<std::string> sumsOfLimits(const Preview& preview, bool onlyOverHost) {
  struct Sum {
    api::Host host;
    api::MilliCpu cpu;
    api::Bytes memory;
  };
  std::map<std::string, Sum> sums;
  for (const NodePreview& node : preview.nodes) {
    const bool isRefused = node.forecast && node.steps() == nullptr;
    if (isRefused || !node.host) continue;
    const api::Limits limits = node.desired.goal().limits;
    Sum& sum = sums.try_emplace(node.host->engineId, *node.host).first->second;
    sum.cpu.value += limits.usableCpu().value_or(api::MilliCpu{}).value;
    sum.memory.value += limits.memory.value_or(api::Bytes{}).value;
  }
  std::vector<std::string> lines;
  for (const auto& [id, sum] : sums) {
    const bool over = sum.cpu > api::wholeCpus(sum.host.cpuCount) || sum.memory > sum.host.memory;
    if (onlyOverHost && !over) continue;
    const std::string cpu = fmt::format("{} of {} CPUs", sum.cpu.text(), sum.host.cpuCount);
    const std::string memory = fmt::format("{} of {} memory", roughly(sum.memory), roughly(sum.host.memory));
    std::string line = fmt::format("Limits total {} and {} on {}", cpu, memory, sum.host.product);
    if (sum.cpu.value == 0) line = fmt::format("Limits total {} on {}; CPU is unlimited", memory, sum.host.product);
    if (sum.memory.value == 0) line = fmt::format("Limits total {} on {}; memory is unlimited", cpu, sum.host.product);
    if (sum.cpu.value == 0 && sum.memory.value == 0) line = "CPU and memory are unlimited on " + sum.host.product;
    lines.push_back(line + (over ? ": together the nodes can still overload the host." : "."));
  }
  return lines;
}

void sayEachWarning(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) sayStep(Tone::Waiting, "warning: " + warning);
}

std::vector<std::string> nodeNamesOf(const plan::Snapshot<api::Machine>& machines) {
  std::vector<std::string> names;
  for (const auto& machine : machines) names.push_back(machine->nodeName());
  return names;
}

std::vector<std::string> addedTo(const controller::PoolPreview& pool) {
  std::vector<std::string> names;
  std::ranges::transform(pool.plan.toCreate, std::back_inserter(names), &api::Machine::nodeName);
  return names;
}

std::vector<std::string> removedFrom(const controller::PoolPreview& pool) {
  std::vector<std::string> names = nodeNamesOf(pool.plan.toRemove);
  if (pool.deletesVolumes) std::ranges::move(nodeNamesOf(pool.plan.keptForVolumes), std::back_inserter(names));
  std::ranges::sort(names);
  return names;
}

Json encodeNode(const NodePreview& node, const api::Condition& condition) {
  const plan::NodePlan* steps = node.steps();
  const plan::NodePlan plan = steps != nullptr ? *steps : plan::NodePlan();
  Json json{{"name", node.desired.assignment.nodeName},
            {"profile", profileOf(node.desired)},
            {"sources", node.desired.restores() ? StringMap() : node.desired.assignment.sourceOfEachField()},
            {"reason", api::nameOf(condition.reason)},
            {"message", condition.message},
            {"restartsKubelet", plan.restartsKubelet()},
            {"restartsNode", plan.restartsNode},
            {"restartFor", plan.restartFor},
            {"heldBy", steps != nullptr ? plan.hold.text() : ""},
            {"resize", api::encodeLimits(plan.resize)},
            {"left", Json::object()}};
  for (const auto& [resource, amount] : node.resourcesAfter()) {
    if (const auto before = node.desired.node->shown(resource)) json["before"][resource.text()] = before->text();
    if (amount) json["after"][resource.text()] = amount->text();
  }
  for (const auto& [resource, amount] : node.room) json["left"][resource] = amount.text();
  return json;
}

}  // namespace

void sayNotes(const plan::Edit& edit) {
  for (const std::string& note : edit.notes) say(note);
  sayEachWarning(edit.warnings);
}

void sayPreview(const Preview& preview) {
  sayNodeTable(preview);
  sayWorkerChanges(preview);
  for (const std::string& line : sumsOfLimits(preview, /*onlyOverHost=*/false)) say(line);
  std::map<std::string, api::Bytes> reservations;
  for (const NodePreview& node : preview.nodes) {
    if (node.steps() == nullptr || !node.isConcerned) continue;
    for (const std::string& note : node.steps()->notes) {
      sayStep(Tone::Waiting, fmt::format("{}: note: {}", node.desired.assignment.nodeName, note));
    }
    if (!node.reservation) continue;
    api::Bytes& most = reservations[node.desired.assignment.sourceOfEachField()["limits.memory"]];
    most = std::max(most, *node.reservation);
  }
  for (const auto& [profile, memory] : reservations) sayStep(Tone::Waiting, reservationAdvice(profile, memory));
  sayEachWarning(preview.warnings);
  for (const controller::Refusal& refusal : preview.refusals) sayStep(Tone::Bad, refusal.text());
}

void sayWarnings(const Preview& preview) {
  sayEachWarning(sumsOfLimits(preview, /*onlyOverHost=*/true));
  sayEachWarning(preview.warnings);
}

void sayWorkerChanges(const Preview& preview) {
  for (const controller::PoolPreview& pool : preview.pools) {
    const std::string& name = pool.pool.meta.name;
    if (const auto added = addedTo(pool); !added.empty()) {
      say(fmt::format("Pool {} gains {}.", name, counted(added.size(), "worker")));
    }
    if (const auto removed = removedFrom(pool); !removed.empty()) {
      say(wrapped(fmt::format("Pool {} loses {}: drained, and then removed.", name, join(removed, ", "))));
    }
    for (const std::string& node :
         pool.deletesVolumes ? nodeNamesOf(pool.plan.keptForVolumes) : std::vector<std::string>()) {
      sayStep(Tone::Waiting, fmt::format("warning: the data of the volumes on {} is destroyed", node));
    }
  }
}

void sayPreviewAsJson(const Preview& preview) {
  Json output{
      {"nodes", Json::array()}, {"pools", Json::array()}, {"warnings", preview.warnings}, {"refusals", Json::array()}};
  for (const controller::PoolPreview& pool : preview.pools) {
    output["pools"].push_back({{"name", pool.pool.meta.name},
                               {"add", addedTo(pool)},
                               {"remove", removedFrom(pool)},
                               {"size", pool.sizeOfNewWorkers ? api::encodeSize(*pool.sizeOfNewWorkers) : Json()}});
  }
  for (const NodePreview& node : preview.nodes) {
    if (node.forecast) output["nodes"].push_back(encodeNode(node, node.forecast->condition));
  }
  for (const controller::Refusal& refusal : preview.refusals) output["refusals"].push_back(refusal.text());
  sayDocument(serialize(output, 2));
}

std::string roomText(const api::ResourceList& room) {
  std::vector<std::string> parts;
  for (const auto& [resource, amount] : room) parts.push_back(resource + " " + quantityText(resource, amount));
  return join(parts, ", ");
}

std::string reservationAdvice(const std::string& profile, api::Bytes memory) {
  return fmt::format("profile {} keeps no memory for the node's own daemons; consider `reserved: {{memory: {}}}`",
                     profile, memory.text());
}

}  // namespace nodefit::commands
