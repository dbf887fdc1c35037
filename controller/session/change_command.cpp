#include "session/change_command.h"

#include "input/size_flags.h"
#include "nodefit/plan/edit/apply.h"
#include "nodefit/plan/edit/undo.h"
#include "nodefit/plan/node/support.h"
#include "operator/resources.h"
#include "output/advice.h"
#include "output/preview_table.h"
#include "output/profiles.h"
#include "output/terminal.h"
#include "session/one_shot.h"
#include "session/rollout.h"

namespace nodefit::commands {
namespace {

/// One plan of a command, and its execution.
class Attempt {
 public:
  enum class Outcome : std::uint8_t { Done, PlanAgain };

  Attempt(const ChangeCommand& command, const Options& options, controller::Manager& manager, std::stop_token stop)
      : command_(command), options_(options), manager_(manager), stop_(std::move(stop)) {}

  Result<Outcome> run(bool isFirst) {
    const auto journal = manager_.journals.refresh(plan::kJournalName);
    if (!failedWith(journal, ErrorKind::Denied)) TRY(journal);
    served_ = TRY(controller::servedCrds(manager_.client));
    TRY(manager_.fill(served_, stop_));
    for (const auto& binding : manager_.bindings.all()) manager_.inventory->trust(binding->status);
    const std::optional<std::string> leaseVersion = versionOfFreeLease(manager_.client);
    std::ignore = manager_.settledFleet(manager_.profiles.all(), stop_);
    controller::Transaction transaction(manager_.environment, manager_.journals, journal);

    if (command_.needsJournal) TRY(within("cannot read what to take back", transaction.journalAccess()));
    plan::Edit edit = TRY(command_.edit(manager_, transaction.state()));
    // A profile cannot be stored again, nor its nodes be sized, until an interrupted deletion has been finished.
    const std::set<std::string> inTheWay =
        options_.dryRun ? std::set<std::string>() : transaction.deletionsInTheWay(edit);
    if (!inTheWay.empty()) {
      say("Finishing an earlier deletion first.");
      edit = TRY(plan::remove(inTheWay, transaction.state()));
      edit.history = transaction.state().journal.history;
    }
    const controller::Preview preview = previewOf(edit, transaction.state(), manager_, options_, stop_);
    if (stop_.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted");
    if (isFirst && command_.describe && options_.output == "table") command_.describe(preview);
    if (options_.dryRun) {
      TRY(sayDryRun(edit, preview));
      return Outcome::Done;
    }
    TRY(requireNoObstacle(edit, preview));
    if (served_ == controller::Crds::None && needsOwnPolicy(preview)) manager_.clusters.own().installPolicyAhead();
    TRY(installCrdsFor(edit, transaction));
    const Result<> begun = transaction.begin(edit, preview, options_.force);
    if (failedWith(begun, ErrorKind::Conflict)) return Outcome::PlanAgain;
    TRY(begun);
    for (const std::string& note : transaction.notes()) say(note);
    sayNotes(edit);
    sayWarnings(preview);
    sayWorkerChanges(preview);
    std::optional<controller::EarlierProbe> probe;
    if (leaseVersion) probe = {*leaseVersion, preview.states()};
    TRY(carryOut(edit, transaction, probe));
    return inTheWay.empty() ? Outcome::Done : Outcome::PlanAgain;
  }

 private:
  [[nodiscard]] Result<> requireNoObstacle(const plan::Edit& edit, const controller::Preview& preview) const {
    const std::string obstacles = join(preview.obstacles(edit.stopsFor), "\n");
    if (obstacles.empty()) return {};
    return fail(ErrorKind::Failed, "{}\nNothing was changed.",
                command_.speaksInFlags ? inTermsOfFlags(obstacles) : obstacles);
  }

  [[nodiscard]] Result<> sayDryRun(const plan::Edit& edit, const controller::Preview& preview) const {
    TRY(requireNoObstacle(edit, preview));
    if (options_.output != "table" && command_.speaksInFlags) {
      sayProfiles(edit.changes, options_.output);
      return {};
    }
    if (options_.output == "json") {
      sayPreviewAsJson(preview);
    } else {
      sayNotes(edit);
      sayPreview(preview);
    }
    if (!preview.refusals.empty()) {
      return fail(ErrorKind::Failed, "applying this would meet {}", counted(preview.refusals.size(), "refusal"));
    }
    if (options_.output == "table") say("Nothing was changed.");
    return {};
  }

  [[nodiscard]] bool needsOwnPolicy(const controller::Preview& preview) const {
    return std::ranges::any_of(preview.nodes, [this](const controller::NodePreview& node) {
      const api::Assignment& assignment = node.desired.assignment;
      const bool isOwnNode = assignment.clusterId == manager_.owner;
      return isOwnNode && node.steps() != nullptr && plan::usesPolicy(assignment.size);
    });
  }

  /// A CRD that is being deleted goes with its last object, so only one of the two may be left. And a marked Node can
  /// be restored only through a binding.
  Result<> installCrdsFor(const plan::Edit& edit, const controller::Transaction& transaction) {
    const auto isMarked = [this](const auto& node) { return api::ownerOfMark(node->state.mark) == manager_.owner; };
    const bool bindsNodes = edit.restoresOrphans && std::ranges::any_of(transaction.state().nodes(), isMarked);
    const plan::ChangeSet changes = transaction.changesFor(edit);
    const bool storesPool = std::ranges::any_of(changes, &plan::Change::storesPool);
    const bool stores = storesPool || std::ranges::any_of(changes, &plan::Change::storesProfile);
    const bool reconciles = edit.concernsEveryNode && !edit.restoresOrphans;
    if (!stores && !(served_ != controller::Crds::None ? options_.force || reconciles : bindsNodes)) return {};
    using enum controller::IfBeingDeleted;
    const auto wanted = storesPool ? controller::Crds::All : std::max(served_, controller::Crds::OfSizes);
    TRY(controller::installCrds(manager_.client, wanted, stop_, stores ? Refuse : Use));
    return manager_.fill(wanted, stop_);
  }

  Result<> carryOut(const plan::Edit& edit, controller::Transaction& transaction,
                    const std::optional<controller::EarlierProbe>& probe) {
    if (const Result<>& access = transaction.journalAccess(); !access && !edit.removesJournal) {
      sayStep(Tone::Waiting, "warning: this command cannot be undone: " + access.error().message);
    }
    Rollout rollout(manager_, edit, transaction, options_.force);
    const Result<> written = transaction.write();
    Result<> noted;
    const auto poll = [&](const HasReported& hasReported) {
      transaction.push();
      return rollout.poll(hasReported);
    };
    const auto finish = [&](bool isReached) {
      if (!command_.isQuiet) rollout.sayNodes();
      if (isReached) noted = transaction.finish();
    };
    const Goal goal{poll, [&] { return rollout.bindingNames(); }, finish, probe};
    const Result<bool> inTime =
        written ? reconcileUntil(manager_, options_, stop_, goal) : std::unexpected(written.error());
    if (options_.force) liftForce(transaction);

    std::vector<std::string> failures = rollout.conclude();
    sayWayBack(edit, transaction);
    if (!TRY(inTime) && failures.empty()) {
      failures.emplace_back("the nodes have not been looked at anew; see `nodefit doctor`");
    }
    if (failures.empty()) return within("cannot note that the command has finished", noted);
    const std::string why = *inTime ? "" : fmt::format("gave up after {} s; ", options_.timeoutSeconds);
    return fail(ErrorKind::Failed, "{}{}", why, join(failures, "\n"));
  }

  /// The command's own connections have been cancelled by now.
  void liftForce(const controller::Transaction& transaction) const {
    kube::Client client(manager_.connection, std::chrono::seconds(3));
    controller::KubeStore<api::Binding> bindings(client, controller::kBindingStorage, [](const auto&, const auto&) {});
    transaction.liftForce(bindings);
  }

  void sayWayBack(const plan::Edit& edit, const controller::Transaction& transaction) const {
    if (const plan::History::Entry* entry = transaction.newEntry()) {
      say("To undo: " + commandFor(plan::commandToUndo(*entry), options_.target));
    } else if (edit.command.starts_with("undo")) {
      say("To redo: " + commandFor("redo", options_.target));
    }
  }

  const ChangeCommand& command_;
  const Options& options_;
  controller::Manager& manager_;
  std::stop_token stop_;
  controller::Crds served_ = controller::Crds::None;
};

}  // namespace

controller::Preview previewOf(const plan::Edit& edit, const plan::ClusterState& state, controller::Manager& manager,
                              const Options& options, const std::stop_token& stop) {
  // A new profile may name a cluster that is yet to be reached.
  std::ignore = manager.settledFleet(state.after(edit.changes).fleet.profiles, stop);
  return controller::previewOf(edit, state, manager.environment, controller::LiveProcess(nullptr),
                               {options.force, options.dryRun, options.reconcile.workers, options.deleteVolumes});
}

Result<> sayContext(const Options& options) {
  const kube::Connection connection = TRY(kube::loadConnection(options.target.kubeconfig, options.target.context));
  const std::string context = connection.context.empty() ? "of this pod" : connection.context;
  say(fmt::format("Context {}, cluster {}.", context, connection.endpoint.url));
  return {};
}

Result<> runChange(const ChangeCommand& command, const Options& options, const std::stop_token& stop) {
  constexpr int kMostPlans = 10;
  if (!options.dryRun && !command.isQuiet) TRY(sayContext(options));
  for (int plans = 0; plans < kMostPlans; ++plans) {
    const auto manager = TRY(connectToWrite(options, stop));
    if (TRY(Attempt(command, options, *manager, stop).run(plans == 0)) == Attempt::Outcome::Done) return {};
  }
  return fail(ErrorKind::Failed, "somebody else keeps changing the profiles; run the command again");
}

}  // namespace nodefit::commands
