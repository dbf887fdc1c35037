#include <nlohmann/json.hpp>

#include "commands/node_report.h"
#include "commands/node_use.h"
#include "commands/one_shot.h"
#include "nodefit/capacity/node_status.h"
#include "operator/resources.h"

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

std::optional<std::int64_t> shownBy(const NodeReport& report, const api::NodeResource& figure) {
  if (!report.node) return std::nullopt;
  const auto amount = report.node->shown(figure.resource == "swap" ? api::NodeResource::swap() : figure);
  if (!amount) return std::nullopt;
  return figure.resource == api::kCpu ? amount->milli() : amount->units();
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
  if (resource == api::kCpu) return api::MilliCpu{*amount}.text();
  if (resource == "bandwidth") return api::roughly(api::BitRate{*amount});
  const bool inBytes = api::isInBytes(resource) || resource == "swap" || resource == "disk";
  return inBytes ? api::roughly(api::Bytes{*amount}) : std::to_string(*amount);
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

struct ProfileNote {
  std::string name;
  api::Condition condition;

  [[nodiscard]] bool isFault() const { return !api::isReady(condition.reason); }
};

/// The profiles that have no node, which no node's row would tell of.
std::vector<ProfileNote> profilesWithoutEffect(controller::Manager& manager, const std::stop_token& stop) {
  const plan::Fleet fleet = manager.settledFleet(manager.profiles.all(), stop);
  const plan::Decision decision = plan::decide(fleet);
  std::vector<ProfileNote> notes;
  for (const auto& profile : fleet.profiles) {
    const plan::Summary summary = plan::summarize(*profile, fleet, decision);
    const bool isInvalid = !profile->problems.empty();
    const bool isIdle = summary.nodes.won == 0 && !api::isInProgress(summary.condition.reason) &&
                        !api::isPaused(summary.condition.reason);
    if (isInvalid || isIdle) notes.push_back({profile->meta.name, summary.condition});
  }
  return notes;
}

void printTable(const std::vector<NodeReport>& reports, const std::vector<api::Limits>& used) {
  std::vector<std::vector<std::string>> rows{
      {"NODE", "PROFILE", "STATE", "RESOURCE", "DECLARED", "ENFORCED", "ADVERTISED", "USED", "", ""}};
  for (std::size_t i = 0; i < reports.size(); ++i) addRows(rows, reports[i], used[i]);
  if (!reports.empty()) sayTable(rows);
  for (const NodeReport& report : reports) {
    if (report.state.needsAttention) sayStep(Tone::Bad, report.name + ": " + report.state.message);
  }
}

void printJson(const std::vector<NodeReport>& reports, const std::vector<api::Limits>& used,
               const std::vector<ProfileNote>& notes) {
  const auto orNull = [](std::optional<std::int64_t> amount) { return amount ? Json(*amount) : Json(); };
  Json output{{"nodes", Json::array()}, {"unsizedNodes", Json::array()}, {"profilesWithoutEffect", Json::array()}};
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
    output[report.binding ? "nodes" : "unsizedNodes"].push_back(std::move(node));
  }
  say(serialize(output, 2));
}

}  // namespace

Result<> status(const Options& options, const std::stop_token& stop) {
  const auto manager = TRY(connectToRead(options, stop));
  std::vector<NodeReport> reports = examineNodes(*manager, Identify::Unrecorded, stop);
  TRY(keepOnly(reports, options.names));
  const std::vector<api::Limits> used = measureUse(*manager, reports, stop);
  if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted");
  const bool anySized =
      std::ranges::any_of(reports, [](const NodeReport& report) { return report.binding != nullptr; });
  const std::vector<ProfileNote> notes =
      options.names.empty() ? profilesWithoutEffect(*manager, stop) : std::vector<ProfileNote>();
  if (options.output == "json") {
    printJson(reports, used, notes);
  } else {
    printTable(reports, used);
    for (const ProfileNote& note : notes) {
      sayStep(note.isFault() ? Tone::Bad : Tone::Waiting,
              fmt::format("profile {}: {}: {}", note.name, api::nameOf(note.condition.reason), note.condition.message));
    }
    if (!anySized && options.names.empty()) say("No node is sized. Start with `nodefit set --cpus 2 --memory 4g`.");
  }
  if (!options.check) return {};
  const auto troubled =
      std::ranges::count_if(reports, [](const NodeReport& report) { return report.state.needsAttention; });
  if (troubled > 0) return fail(ErrorKind::Invalid, "{} not as declared", counted(troubled, "node"));
  const auto idle = std::ranges::count_if(notes, &ProfileNote::isFault);
  if (idle > 0) return fail(ErrorKind::Invalid, "{} without effect", counted(idle, "profile"));
  if (!anySized) return fail(ErrorKind::Invalid, "no node is sized");
  return {};
}

Result<> names(const Options& options, const std::stop_token& /*stop*/) {
  kube::Client client(TRY(kube::loadConnection(options.target.kubeconfig, options.target.context)),
                      std::chrono::seconds(2));
  const bool ofNodes = options.names.at(0) == "nodes";
  TRY(client.list(ofNodes ? capacity::nodeCollection() : controller::kProfiles, [](const Value& object) -> Result<> {
    say(object["metadata"]["name"].text());
    return {};
  }));
  return {};
}

}  // namespace nodefit::commands
