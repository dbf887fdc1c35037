#include "output/status_table.h"

#include <nlohmann/json.hpp>

#include "output/progress.h"

namespace nodefit::commands {
namespace {

/// One resource of one node, in millicores, bytes or things.
struct Reading {
  std::string resource;
  std::optional<std::int64_t> declared;
  std::optional<std::int64_t> enforced;  ///< Absent when unlimited or unknown.
  std::optional<std::int64_t> advertised;
  std::optional<std::int64_t> capacity;
  std::optional<std::int64_t> used;
  bool drift = false;
};

std::optional<std::int64_t> shownBy(const NodeReport& report, const api::NodeResource& nodeResource) {
  if (!report.node) return std::nullopt;
  const auto amount = report.node->shown(nodeResource.resource == "swap" ? api::NodeResource::swap() : nodeResource);
  if (!amount) return std::nullopt;
  return nodeResource.resource == api::kCpu ? amount->milli() : amount->units();
}

std::vector<Reading> readingsOf(const NodeReport& report, const api::Limits& used) {
  const api::Size size = report.binding ? report.binding->assignment.size : api::Size{};
  api::Limits declared = size.limits;
  api::Limits enforced = report.observed ? report.observed->limits : api::Limits{};
  for (api::Limits* limits : {&declared, &enforced}) limits->cpu = limits->usableCpu();

  std::vector<Reading> readings;
  const auto number = [](const auto& amount) {
    return amount && !amount->isUnlimited() ? std::optional(amount->value) : std::nullopt;
  };
  api::forEachLimit([&](const auto& limit) {
    readings.push_back({.resource = std::string(limit.name),
                        .declared = number(limit.in(declared)),
                        .enforced = number(limit.in(enforced)),
                        .used = number(limit.in(used))});
  });
  for (const auto& [resource, amount] : size.capacity) {
    if (resource != api::kCpu && resource != api::kMemory) readings.push_back({resource, amount.units()});
  }
  for (Reading& reading : readings) {
    const std::string_view onNode = reading.resource == "disk" ? api::kStorage : reading.resource;
    reading.advertised = shownBy(report, api::NodeResource::allocatable(onNode));
    reading.capacity = shownBy(report, api::NodeResource::capacity(onNode));
    reading.drift = report.state.drifted.contains(reading.resource);
  }
  return readings;
}

std::string amountText(std::string_view resource, std::optional<std::int64_t> amount) {
  if (!amount) return "-";
  std::string text = api::isInBytes(resource) ? api::roughly(api::Bytes{*amount}) : std::to_string(*amount);
  api::forEachLimit([&](const auto& limit) {
    if (limit.name == resource) text = api::roughly(decltype(limit.least){*amount});
  });
  return text;
}

void addRows(std::vector<std::vector<std::string>>& rows, const NodeReport& report, const api::Limits& used) {
  const std::string profile = report.binding ? report.binding->assignment.profile : "";
  const Tone tone = report.state.needsAttention ? Tone::Bad : Tone::Waiting;
  std::vector<std::string> head{report.name, profile.empty() ? "-" : profile,
                                paint(report.state.ready ? Tone::Good : tone, report.state.word)};
  for (const Reading& reading : readingsOf(report, used)) {
    const bool always = reading.resource == api::kCpu || reading.resource == api::kMemory;
    if (!always && reading.declared.value_or(0) == 0 && !reading.drift) continue;
    std::vector<std::string> row = std::exchange(head, {"", "", ""});
    row.push_back(reading.resource);
    for (const auto& amount : {reading.declared, reading.enforced, reading.advertised, reading.used}) {
      row.push_back(amountText(reading.resource, amount));
    }
    row.insert(row.end(), {usageBar(reading.used, reading.enforced), reading.drift ? paint(Tone::Bad, "drift") : ""});
    rows.push_back(std::move(row));
  }
}

void sayPools(const std::vector<PoolReport>& pools) {
  std::vector<std::vector<std::string>> rows{{"POOL", "STATE", "READY", "AUTOSCALING"}};
  for (const auto& [pool, summary] : pools) {
    const api::Reason reason = summary.condition.reason;
    rows.push_back({pool.meta.name, paint(toneOf(reason), api::nameOf(reason)),
                    fmt::format("{}/{}", summary.readyReplicas, pool.spec.wantedReplicas()),
                    pool.spec.autoscaling ? pool.spec.text() : "-"});
  }
  if (!pools.empty()) sayTable(rows);
  for (const PoolReport& report : pools) {
    if (!report.isFault()) continue;
    sayStep(Tone::Bad, fmt::format("pool {}: {}", report.pool.meta.name, report.summary.condition.message));
  }
}

}  // namespace

void sayStatus(const StatusReport& status) {
  std::vector<std::vector<std::string>> rows{
      {"NODE", "PROFILE", "STATE", "RESOURCE", "DECLARED", "ENFORCED", "ADVERTISED", "USED", "", ""}};
  for (std::size_t i = 0; i < status.nodes.size(); ++i) addRows(rows, status.nodes[i], status.used[i]);
  if (!status.nodes.empty()) sayTable(rows);
  for (const NodeReport& report : status.nodes) {
    const bool hasLayers = report.binding && !report.binding->assignment.sources.empty();
    if (hasLayers) {
      say(wrapped(fmt::format("{} combines profiles ({}).", report.name, report.binding->assignment.sourcesText())));
    }
  }
  for (const NodeReport& report : status.nodes) {
    if (report.commitment) sayCommitment(report.name, *report.commitment);
  }
  for (const NodeReport& report : status.nodes) {
    if (report.state.needsAttention) sayStep(Tone::Bad, report.name + ": " + report.state.message);
  }
  for (const ProfileNote& note : status.profiles) {
    sayStep(note.isFault() ? Tone::Bad : Tone::Waiting,
            fmt::format("profile {}: {}: {}", note.name, api::nameOf(note.condition.reason), note.condition.message));
  }
  sayPools(status.pools);
}

void sayStatusAsJson(const StatusReport& status) {
  const auto& [reports, used, notes, pools] = status;
  const auto orNull = [](std::optional<std::int64_t> amount) { return amount ? Json(*amount) : Json(); };
  Json output{{"nodes", Json::array()}, {"unsizedNodes", Json::array()}, {"profilesWithoutEffect", Json::array()}};
  output["pools"] = Json::array();
  for (const auto& [pool, summary] : pools) {
    output["pools"].push_back({{"name", pool.meta.name},
                               {"replicas", pool.spec.wantedReplicas()},
                               {"readyReplicas", summary.readyReplicas},
                               {"reason", api::nameOf(summary.condition.reason)},
                               {"message", summary.condition.message}});
  }
  for (const auto& [name, condition] : notes) {
    output["profilesWithoutEffect"].push_back(
        {{"name", name}, {"reason", api::nameOf(condition.reason)}, {"message", condition.message}});
  }
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const NodeReport& report = reports[i];
    const api::Binding binding = report.binding ? *report.binding : api::Binding{};
    Json node{{"name", report.name},
              {"clusterID", report.clusterId},
              {"profile", binding.assignment.profile},
              {"sources", binding.assignment.sourceOfEachField()},
              {"container", report.observed ? report.observed->name : binding.status.container},
              {"heldBy", binding.status.heldBy},
              {"ready", report.state.ready},
              {"reason", report.state.word},
              {"message", report.state.message},
              {"error", report.error}};
    for (const Reading& reading : readingsOf(report, used[i])) {
      node["resources"][reading.resource] = {{"declared", orNull(reading.declared)},
                                             {"enforced", orNull(reading.enforced)},
                                             {"advertised", orNull(reading.advertised)},
                                             {"capacity", orNull(reading.capacity)},
                                             {"used", orNull(reading.used)},
                                             {"drift", reading.drift}};
    }
    if (report.commitment) node["resources"]["memory"]["requested"] = report.commitment->requested.value;
    output[report.binding ? "nodes" : "unsizedNodes"].push_back(std::move(node));
  }
  sayDocument(serialize(output, 2));
}

}  // namespace nodefit::commands
