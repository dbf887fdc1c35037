#include <nlohmann/json.hpp>

#include "commands/commands.h"
#include "commands/terminal.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

/// One resource of one node, in millicores, bytes or processes.
struct Reading {
  std::string_view resource;
  std::optional<std::int64_t> declared;
  std::optional<std::int64_t> enforced;  ///< Absent when unlimited or unknown.
  std::optional<std::int64_t> advertised;
  std::optional<std::int64_t> used;
  bool drift = false;
};

struct NodeReport {
  std::shared_ptr<const api::Binding> binding;
  std::shared_ptr<const api::Node> node;
  std::optional<runtime::NodeContainer> container;
  api::Limits enforced;
  std::optional<api::Usage> usage;
  Clock::time_point sampledAt;
  std::optional<std::int64_t> usedMilliCpu;
  std::string trouble;

  /// CPU use is the difference between two samples.
  void sample() {
    if (!container || !container->container->running) return;
    const Result<api::Usage> now = container->engine->usage(*container->container);
    if (!now) return;
    if (usage) usedMilliCpu = (now->cpuTime - usage->cpuTime) * 1000 / (Clock::now() - sampledAt);
    usage = *now;
    sampledAt = Clock::now();
  }

  [[nodiscard]] std::vector<Reading> readings() const {
    const auto number = [](const auto& amount) {
      return amount && !amount->isUnlimited() ? std::optional(amount->value) : std::nullopt;
    };
    const api::Limits& declared = binding->assignment.size.limits;
    const api::Limits unmet = api::unmetLimits(declared, enforced);
    api::Limits actual = enforced;
    if (actual.cpus == api::CpuSet()) actual.cpus.reset();
    std::vector<Reading> all{{api::kCpu,
                              number(declared.usableCpu()),
                              number(actual.usableCpu()),
                              {},
                              usedMilliCpu,
                              unmet.cpu || unmet.cpus},
                             {api::kMemory,
                              number(declared.memory),
                              number(actual.memory),
                              {},
                              usage ? std::optional(usage->memory.value) : std::nullopt,
                              unmet.memory.has_value()},
                             {"swap", number(declared.swap), number(actual.swap), {}, {}, unmet.swap.has_value()},
                             {"pids",
                              number(declared.pids),
                              number(actual.pids),
                              {},
                              usage ? std::optional(usage->processes.value) : std::nullopt,
                              unmet.pids.has_value()}};
    const api::Figures marked = node ? api::figuresOfMark(node->state.mark) : api::Figures{};
    for (Reading& reading : all) {
      const api::Figure figure =
          reading.resource == "swap" ? api::Figure::swap() : api::Figure::allocatable(reading.resource);
      const auto shown = node ? node->shown(figure) : std::nullopt;
      if (shown) reading.advertised = reading.resource == api::kCpu ? shown->milli() : shown->units();
      reading.drift |= marked.contains(figure) && marked.at(figure) != shown;
    }
    return all;
  }
};

api::Judged<> examine(controller::World& world, NodeReport& report) {
  const api::Assignment& assignment = report.binding->assignment;
  report.node = TRY(world.clusters.resolve(assignment))->nodes.find(assignment.nodeName);
  if (!report.node) return api::refuse(api::Reason::Progressing, "the Node has been deleted");
  const runtime::NodeContainer found = TRY(world.inventory.locate(*report.node));
  report.container = found;
  report.enforced = TRY(api::blame(api::Reason::RuntimeUnavailable, found.engine->enforcedLimits(*found.container)));
  return {};
}

std::string amountText(std::string_view resource, std::optional<std::int64_t> amount) {
  if (!amount) return "-";
  if (resource == api::kCpu) return api::MilliCpu{*amount}.text();
  return resource == "pids" ? std::to_string(*amount) : roughly({*amount});
}

std::string usageBar(const Reading& reading) {
  constexpr std::int64_t kCells = 10;
  if (!outputIsTerminal() || !reading.used || !reading.enforced || *reading.enforced <= 0) return "";
  const std::int64_t percent = *reading.used * 100 / *reading.enforced;
  std::string cells;
  for (std::int64_t i = 0; i < kCells; ++i) cells += i * 100 / kCells < percent ? "█" : "░";
  return fmt::format("{} {:>3}%", paint(percent < 90 ? Tone::Good : Tone::Bad, cells), percent);
}

void printTable(const std::vector<NodeReport>& reports) {
  std::vector<std::vector<std::string>> rows{
      {"NODE", "PROFILE", "STATE", "RESOURCE", "DECLARED", "ENFORCED", "ADVERTISED", "USED", "", ""}};
  for (const NodeReport& report : reports) {
    const api::Assignment& assignment = report.binding->assignment;
    const api::Reason reason = report.binding->currentVerdict().reason;
    std::vector<std::string> head{assignment.nodeName, assignment.profile.empty() ? "-" : assignment.profile,
                                  paint(toneOf(reason), api::nameOf(reason))};
    for (const Reading& reading : report.readings()) {
      const bool always = reading.resource == api::kCpu || reading.resource == api::kMemory;
      if (!always && reading.declared.value_or(0) == 0) continue;
      std::vector<std::string> row = std::exchange(head, {"", "", ""});
      row.emplace_back(reading.resource);
      for (const auto& amount : {reading.declared, reading.enforced, reading.advertised, reading.used}) {
        row.push_back(amountText(reading.resource, amount));
      }
      row.insert(row.end(), {usageBar(reading), reading.drift ? paint(Tone::Bad, "drift") : ""});
      rows.push_back(std::move(row));
    }
  }
  sayTable(rows);
  for (const NodeReport& report : reports) {
    const auto [reason, message] = report.binding->currentVerdict();
    const std::string& trouble = api::isFault(reason) ? message : report.trouble;
    if (!trouble.empty()) sayStep(Tone::Bad, report.binding->assignment.nodeName + ": " + trouble);
  }
}

void printJson(const std::vector<NodeReport>& reports) {
  const auto orNull = [](std::optional<std::int64_t> amount) { return amount ? Json(*amount) : Json(); };
  Json nodes = Json::array();
  for (const NodeReport& report : reports) {
    const api::Binding& binding = *report.binding;
    const auto [reason, message] = binding.currentVerdict();
    Json node{{"name", binding.assignment.nodeName},
              {"clusterID", binding.assignment.clusterId},
              {"profile", binding.assignment.profile},
              {"container", binding.standing.container},
              {"heldBy", binding.standing.heldBy},
              {"ready", api::isReady(reason)},
              {"reason", api::nameOf(reason)},
              {"message", message},
              {"error", report.trouble}};
    for (const Reading& reading : report.readings()) {
      node["resources"][std::string(reading.resource)] = {{"declared", orNull(reading.declared)},
                                                          {"enforced", orNull(reading.enforced)},
                                                          {"advertised", orNull(reading.advertised)},
                                                          {"used", orNull(reading.used)},
                                                          {"drift", reading.drift}};
    }
    nodes.push_back(std::move(node));
  }
  say(serialize({{"nodes", nodes}}, 2));
}

}  // namespace

Result<> status(const Options& options, const std::stop_token& stop) {
  const auto world = TRY(controller::World::connect(options.target, stop));
  TRY(world->fill(TRY(controller::crdsAreServed(world->client)), stop));
  std::vector<NodeReport> reports;
  for (const auto& binding : world->settledFleet({}, stop).bindings) {
    NodeReport& report = reports.emplace_back(binding);
    if (const api::Judged<> examined = examine(*world, report); !examined) report.trouble = examined.error().message;
    report.sample();
  }
  if (!reports.empty()) sleepFor(Duration(300), stop);
  for (NodeReport& report : reports) report.sample();

  if (options.output == "json") {
    printJson(reports);
  } else if (reports.empty()) {
    say("No node is sized. Start with `nodefit plan -f FILE`.");
  } else {
    printTable(reports);
  }
  return {};
}

}  // namespace nodefit::commands
