#include "commands/commit.h"
#include "commands/preview.h"
#include "operator/resources.h"

namespace nodefit::commands {

Result<> undo(const Options& options, const std::stop_token& stop) {
  const auto planner = [&](controller::Manager& manager, const Found& found) -> Result<std::optional<PlannedChange>> {
    TRY(within("cannot read what to take back", found.journalVersion));
    Change change = TRY(found.journal.undo(options.names, found.profiles));
    change.force = options.force;
    TRY(controller::installCrds(manager.client, stop));
    TRY(manager.fill(/*withCrds=*/true, stop));
    const Preview foreseen(manager, change, Preview::Depth::Whole, stop);
    TRY(foreseen.requireNoRefusal(inTermsOfFlags));
    for (const ProfileFile& file : change.stored) {
      say(fmt::format("Giving profile {} back {}.", file.profile.meta.name, file.profile.spec.text()));
    }
    for (const std::string& name : change.deleted) {
      say(fmt::format("Deleting profile {}, which that command made.", name));
    }
    std::set<std::string> relabelled;
    for (const LabelEdit& edit : change.nodeLabels) relabelled.insert(edit.node);
    for (const std::string& node : relabelled) say(fmt::format("Giving node {} back the labels that it had.", node));
    foreseen.sayWarnings();
    return PlannedChange{change};
  };
  return planAndCommit(options, planner, stop);
}

}  // namespace nodefit::commands
