#include "commands/commit.h"
#include "commands/preview.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

Change changeFor(std::vector<ProfileFile> files, bool prune, const StoredProfiles& stored) {
  Change change{.stored = std::move(files)};
  for (const auto& [name, profile] : stored) {
    if (prune && wasStoredByApply(profile)) change.deleted.insert(name);
  }
  for (const ProfileFile& file : change.stored) change.deleted.erase(file.profile.meta.name);
  return change;
}

void sayPruned(const Change& change, std::string_view verb) {
  for (const std::string& name : change.deleted) {
    say(fmt::format("{} profile {}, which the files no longer hold.", verb, name));
  }
}

}  // namespace

Result<> apply(const Options& options, const std::stop_token& stop) {
  const std::vector<ProfileFile> files = TRY(readProfileFiles(options.files, {.recursive = options.recursive}));
  const auto planner = [&](controller::Manager& manager, const Found& found) -> Result<std::optional<PlannedChange>> {
    TRY(controller::installCrds(manager.client, stop));
    TRY(manager.fill(/*withCrds=*/true, stop));
    const Change change = changeFor(files, options.prune, found.profiles);
    sayPruned(change, "Deleting");
    Preview(manager, change, Preview::Depth::WarningsOnly, stop).sayWarnings();
    return PlannedChange{change};
  };
  return planAndCommit(options, planner, stop);
}

Result<> preview(const Options& options, const std::stop_token& stop) {
  std::vector<ProfileFile> files = TRY(readProfileFiles(options.files, {.recursive = options.recursive}));
  const auto manager = TRY(connectToRead(options, stop));
  TRY(requireAnEngine(*manager->inventory));
  const StoredProfiles stored = options.prune ? TRY(readStoredProfiles(manager->client)) : StoredProfiles();
  const Change change = changeFor(std::move(files), options.prune, stored);
  const Preview foreseen(*manager, change, Preview::Depth::Whole, stop);
  if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted");
  if (options.output == "json") {
    foreseen.sayJson();
    return foreseen.outcome();
  }
  sayPruned(change, "This would delete");
  foreseen.sayAll();
  TRY(foreseen.outcome());
  say("Nothing was changed.");
  return {};
}

}  // namespace nodefit::commands
