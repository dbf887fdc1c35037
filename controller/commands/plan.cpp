#include "commands/advice.h"
#include "commands/one_shot.h"
#include "commands/profile_files.h"
#include "operator/observer.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

struct Forecast {
  plan::Observation seen;
  plan::NodePlan plan;
};

std::string allocatableChange(const api::Node& node, const api::Figures& after, std::string_view resource) {
  const auto text = [resource](const std::optional<api::Quantity>& amount) {
    if (!amount) return std::string("-");
    return resource == api::kMemory ? roughly(api::Bytes::of(*amount)) : amount->text();
  };
  const api::Figure figure = api::Figure::allocatable(resource);
  const auto changed = after.find(figure);
  if (changed == after.end() || changed->second == node.shown(figure)) return text(node.shown(figure));
  return text(node.shown(figure)) + " → " + text(changed->second);
}

/// Collects what the operator's planner says of each node, and prints it.
class Preview {
 public:
  explicit Preview(controller::World& world) : world_(world) {}

  void add(const plan::Ruling& ruling) {
    const api::Node& node = *ruling.node;
    const api::Size size = ruling.release ? api::Size{} : ruling.assignment.size;
    const std::string profile = ruling.release || ruling.assignment.profile.empty() ? "-" : ruling.assignment.profile;
    const api::Judged<Forecast> forecast = predict(ruling, size);
    const api::Figures after = forecast ? forecast->plan.finishNode.figures : api::Figures{};
    std::vector<std::string> row{node.name, profile, allocatableChange(node, after, api::kCpu),
                                 allocatableChange(node, after, api::kMemory)};
    if (forecast) {
      const plan::NodePlan& plan = forecast->plan;
      row.insert(row.end(), {plan.kubelet ? "restart" : "-", ruling.release ? "-" : plan.hold.text(),
                             plan.resize.empty() ? "no change" : plan.resize.text()});
      if (!plan.hold.holds()) refuse("node " + node.name, controller::notHeld(size, forecast->seen));
      addToTotal(forecast->seen.host, size.limits);
    } else {
      row.insert(row.end(), {"-", "-", paint(Tone::Bad, api::nameOf(forecast.error().reason))});
      refuse("node " + node.name, forecast.error());
    }
    rows_.push_back(std::move(row));
  }

  void refuse(const std::string& subject, const api::Verdict& verdict) {
    if (verdict.reason == api::Reason::Suspended) return;
    refusals_.push_back(fmt::format("{}: {}: {}", subject, api::nameOf(verdict.reason), verdict.message));
  }

  Result<> print() const {
    if (rows_.size() > 1) sayTable(rows_);
    for (const auto& [id, total] : totals_) {
      const bool over = total.cpu > api::wholeCpus(total.host.cpuCount) || total.memory > total.host.memory;
      say(fmt::format("Limits total {} of {} CPUs and {} of {} memory on {}{}.", total.cpu.text(), total.host.cpuCount,
                      roughly(total.memory), roughly(total.host.memory), total.host.product,
                      over ? ": together the nodes can still overload the host" : ""));
    }
    for (const auto& [profile, memory] : reservations_) sayStep(Tone::Waiting, reservationAdvice(profile, memory));
    for (const std::string& refusal : refusals_) sayStep(Tone::Bad, refusal);
    if (!refusals_.empty()) {
      return fail(ErrorKind::Failed, "applying this would meet {}", counted(refusals_.size(), "refusal"));
    }
    say("Nothing was changed.");
    return {};
  }

 private:
  struct Total {
    api::Host host;
    api::MilliCpu cpu;
    api::Bytes memory;
  };

  api::Judged<Forecast> predict(const plan::Ruling& ruling, const api::Size& size) {
    const api::Assignment& assignment = ruling.assignment;
    if (assignment.suspend) return api::refuse(api::Reason::Suspended, "");
    if (assignment.refusal && !ruling.release) return std::unexpected(*assignment.refusal);
    controller::Subject subject{
        .cluster = TRY(world_.clusters.resolve(assignment)), .node = ruling.node, .owner = world_.owner};
    const runtime::NodeContainer container = TRY(world_.inventory.locate(*ruling.node));
    subject.container = container;
    subject.originals = TRY(controller::recallOriginals(container, ruling.existing.get()));
    controller::KubeletMemo kubelet;
    plan::Observation seen = TRY(controller::observe(subject, size, kubelet));
    if (!policies_.contains(assignment.clusterId)) {
      policies_[assignment.clusterId] =
          !TRY(api::blame(api::Reason::ClusterUnreachable, capacity::servedPolicyVersion(subject.cluster->client)))
               .empty();
    }
    seen.policy = policies_[assignment.clusterId];
    const auto applied = ruling.existing ? ruling.existing->standing.applied : std::nullopt;
    plan::NodePlan plan = TRY(plan::planNode({size, assignment.shrinkPolicy, applied}, seen));
    TRY(controller::checkGuard(subject, plan.guard));
    if (const auto memory = suggestedReservation(size, container)) {
      reservations_[assignment.profile] = std::max(reservations_[assignment.profile], *memory);
    }
    return Forecast{std::move(seen), std::move(plan)};
  }

  void addToTotal(const api::Host& host, const api::Limits& limits) {
    Total& total = totals_.try_emplace(host.engineId, host).first->second;
    total.cpu.value += limits.usableCpu().value_or(api::MilliCpu{}).value;
    total.memory.value += limits.memory.value_or(api::Bytes{}).value;
  }

  controller::World& world_;
  std::vector<std::vector<std::string>> rows_{
      {"NODE", "PROFILE", "ALLOCATABLE CPU", "ALLOCATABLE MEMORY", "KUBELET", "HELD BY", "CONTAINER"}};
  std::vector<std::string> refusals_;
  std::map<std::string, Total> totals_;
  std::map<std::string, api::Bytes> reservations_;
  std::map<std::string, bool> policies_;
};

}  // namespace

Result<> preview(const Options& options, const std::stop_token& stop) {
  const std::vector<ProfileFile> files = TRY(readProfileFiles(options.files, options.recursive));
  const auto world = TRY(controller::World::connect(options.target, stop));
  TRY(world->fill(TRY(controller::crdsAreServed(world->client)), stop));
  TRY(requireAnEngine(world->inventory));
  plan::Snapshot<api::Profile> profiles = world->profiles.all();
  for (const ProfileFile& file : files) {
    std::erase_if(profiles, [&file](const auto& stored) { return stored->meta.name == file.profile.meta.name; });
    profiles.push_back(std::make_shared<const api::Profile>(file.profile));
  }
  const plan::Fleet fleet = world->settledFleet(profiles, stop);
  const plan::Decision decision = plan::decide(fleet);

  Preview preview(*world);
  for (const auto& [name, ruling] : decision.rulings) {
    if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted");
    if (ruling.node) preview.add(ruling);
  }
  for (const ProfileFile& file : files) {
    const plan::Summary summary = plan::summarize(file.profile, fleet, decision);
    if (summary.nodes.matched == 0 && summary.verdict.reason != api::Reason::Progressing) {
      preview.refuse("profile " + file.profile.meta.name, summary.verdict);
    }
  }
  return preview.print();
}

}  // namespace nodefit::commands
