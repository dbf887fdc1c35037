#include <nlohmann/json.hpp>

#include "commands/commit.h"
#include "commands/like.h"
#include "commands/node_files.h"
#include "commands/preview.h"
#include "commands/set_profiles.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

class SetPlanner {
 public:
  SetPlanner(const Options& options, std::stop_token stop) : options_(options), stop_(std::move(stop)) {}

  Result<> readModel() {
    if (request_.like.empty()) return {};
    const std::vector<api::ModelNode> nodes = TRY(within("--like", readModelNodes(request_.like)));
    model_ = TRY(within("--like " + request_.like, chooseModel(nodes, request_.likeNode)));
    return {};
  }

  Result<std::optional<PlannedChange>> operator()(controller::Manager& manager, const Found& found) {
    TRY(requireAnEngine(*manager.inventory));
    TRY(manager.fill(TRY(controller::crdsAreServed(manager.client)), stop_));
    for (const auto& binding : manager.bindings.all()) manager.inventory->trust(binding->status);
    SetContext context{.clusterId = manager.owner, .nodes = manager.clusters.own().nodes(), .stored = found.profiles};
    context.decide = [&](const std::vector<ProfileFile>& files) {
      return plan::decide(manager.settledFleet(Change{files}.appliedTo(manager.profiles.all()), stop_));
    };
    if (model_) context.likeness = TRY(likenessOn(manager, *model_));
    if (!std::exchange(hasSpoken_, true) && options_.output == "table") sayUnderstood(context);

    const std::optional<std::string> leaseVersion = versionOfFreeLease(manager.client);
    Change change{.stored = TRY(profilesFor(request_, context)), .force = options_.force};
    Preview foreseen(manager, change, Preview::Depth::Whole, stop_);
    // Only the look into a node tells whether it takes the threshold that nobody asked for.
    context.withoutEviction = foreseen.nodesThatTakeNoThreshold();
    if (!context.withoutEviction.empty()) {
      change.stored = TRY(profilesFor(request_, context));
      foreseen = Preview(manager, change, Preview::Depth::Whole, stop_);
    }
    if (stop_.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted");
    TRY(foreseen.requireNoRefusal(inTermsOfFlags));
    if (options_.dryRun) {
      TRY(sayDryRun(foreseen, change));
      return std::nullopt;
    }
    foreseen.sayWarnings();
    TRY(controller::installCrds(manager.client, stop_));
    TRY(manager.fill(/*withCrds=*/true, stop_));
    PlannedChange planned{change};
    if (leaseVersion) planned.look = {*leaseVersion, foreseen.memories()};
    return planned;
  }

 private:
  [[nodiscard]] Result<> sayDryRun(const Preview& foreseen, const Change& change) const {
    if (options_.output != "table") {
      sayProfiles(change.stored, options_.output);
      return {};
    }
    foreseen.sayAll();
    say("Nothing was changed.");
    return foreseen.outcome();
  }

  void sayUnderstood(const SetContext& context) const {
    SizeEdits given = context.likeness ? context.likeness->edits : SizeEdits();
    std::erase_if(given, [](const SizeEdit& edit) { return !edit.value; });
    given.insert(given.end(), request_.edits.begin(), request_.edits.end());
    say(fmt::format("Setting {}.", editsText(given)));
    if (!context.likeness) return;
    for (const std::string& note : context.likeness->notes) sayStep(Tone::Waiting, note);
  }

  const Options& options_;
  const SetRequest& request_ = options_.set;
  std::stop_token stop_;
  std::optional<api::ModelNode> model_;
  bool hasSpoken_ = false;
};

}  // namespace

Result<> set(const Options& options, const std::stop_token& stop) {
  SetPlanner planner(options, stop);
  TRY(planner.readModel());
  return planAndCommit(options, std::ref(planner), stop);
}

}  // namespace nodefit::commands
