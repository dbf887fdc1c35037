#include "output/top_table.h"

#include <nlohmann/json.hpp>

#include "output/progress.h"

namespace nodefit::commands {
namespace {

std::optional<std::int64_t> numberOf(const auto& amount) {
  return amount ? std::optional(amount->value) : std::nullopt;
}

std::string percentText(double share) { return fmt::format("{:.0f}%", share * 100); }

/// What a limit has cost, as far as the kernel tells.
std::string costOf(std::string_view resource, const api::Sample& sample) {
  std::vector<std::string> costs;
  if (resource == api::kCpu && sample.throttling.periods > 0) {
    costs.push_back(fmt::format("throttled {} of the time", percentText(sample.throttling.share())));
  }
  const auto stall = sample.stalls.find(resource == "disk" ? "io" : std::string(resource));
  if (stall != sample.stalls.end()) costs.push_back("stalled " + percentText(stall->second));
  return join(costs, ", ");
}

std::string ageText(WallTime at) {
  const auto seconds = (std::chrono::system_clock::now() - at) / std::chrono::seconds(1);
  return seconds < 120 ? fmt::format("{} s ago", std::max<std::int64_t>(seconds, 0))
                       : fmt::format("{} min ago", seconds / 60);
}

Json encodeLoad(const NodeLoad& load) {
  const auto orNull = [](std::optional<std::int64_t> amount) { return amount ? Json(*amount) : Json(); };
  const api::Throttling& throttling = load.sample.throttling;
  Json node{
      {"name", load.name},
      {"clusterID", load.clusterId},
      {"error", load.error},
      {"throttled",
       {{"share", throttling.share()}, {"seconds", throttling.seconds}, {"periods", throttling.throttledPeriods}}},
      {"pressureStall", load.sample.stalls},
      {"mishaps", Json::array()}};
  if (!load.error.empty()) node["throttled"] = nullptr;
  api::forEachLimit([&](const auto& limit) {
    node["resources"][std::string(limit.name)] = {{"used", orNull(numberOf(limit.in(load.sample.used)))},
                                                  {"limit", orNull(numberOf(limit.in(load.limits)))}};
  });
  if (load.commitment) node["resources"]["memory"]["requested"] = load.commitment->requested.value;
  for (const plan::Incident& incident : load.incidents) {
    node["mishaps"].push_back({{"kind", incident.kind},
                               {"cause", incident.cause},
                               {"pod", incident.pod},
                               {"time", formatTime(incident.at)},
                               {"message", incident.message}});
  }
  return node;
}

}  // namespace

void sayLoads(const std::vector<NodeLoad>& loads) {
  std::vector<std::vector<std::string>> rows{{"NODE", "RESOURCE", "USED", "LIMIT", "", ""}};
  for (const NodeLoad& load : loads) {
    std::string name = load.name;
    api::forEachLimit([&](const auto& limit) {
      const auto& used = limit.in(load.sample.used);
      const auto& most = limit.in(load.limits);
      if (numberOf(most).value_or(0) == 0 && !(limit.vital && used)) return;
      rows.push_back({std::exchange(name, ""), std::string(limit.name), used ? api::roughly(*used) : "-",
                      most ? api::roughly(*most) : "-", usageBar(numberOf(used), numberOf(most)),
                      costOf(limit.name, load.sample)});
    });
  }
  sayTable(rows);
  for (const NodeLoad& load : loads) {
    if (load.commitment) sayCommitment(load.name, *load.commitment);
    if (!load.error.empty()) sayStep(Tone::Bad, fmt::format("{}: {}", load.name, load.error));
    for (const plan::Incident& incident : load.incidents) {
      sayStep(Tone::Bad, fmt::format("{}, {}: {}{}", load.name, ageText(incident.at),
                                     incident.pod.empty() ? "" : "pod " + incident.pod + ": ", incident.message));
    }
  }
}

void sayLoadsAsJson(const std::vector<NodeLoad>& loads, bool onOneLine) {
  Json output{{"nodes", Json::array()}};
  for (const NodeLoad& load : loads) output["nodes"].push_back(encodeLoad(load));
  sayDocument(onOneLine ? serialize(output) : serialize(output, 2));
}

}  // namespace nodefit::commands
