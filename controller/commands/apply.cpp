#include <nlohmann/json.hpp>

#include "commands/change.h"
#include "commands/preview.h"
#include "commands/set_profiles.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

/// Whether we wrote all of a profile's spec, and not for `set`. What kubectl or a GitOps tool has touched is theirs.
bool wasStoredByApply(const Value& profile) {
  std::set<std::string> managers;
  for (const Value& entry : profile["metadata"]["managedFields"].items()) {
    if (entry["fieldsV1"]["f:spec"]) managers.insert(entry["manager"].text());
  }
  return managers == std::set<std::string>{"nodefit"} && !isMadeBySet(profile);
}

Result<Change> changeFor(std::vector<ProfileFile> files, bool prune, kube::Client& client) {
  Change change{.stored = std::move(files)};
  if (!prune) return change;
  for (const auto& [name, profile] : TRY(readStoredProfiles(client))) {
    if (wasStoredByApply(profile)) change.deleted.insert(name);
  }
  for (const ProfileFile& file : change.stored) change.deleted.erase(file.profile.meta.name);
  return change;
}

}  // namespace

Result<> apply(const Options& options, const std::stop_token& stop) {
  std::vector<ProfileFile> files = TRY(readProfileFiles(options.files, options.recursive));
  const auto manager = TRY(connectToWrite(options, stop));
  TRY(controller::installCrds(manager->client, stop));
  TRY(manager->fill(/*withCrds=*/true, stop));
  const Change change = TRY(changeFor(std::move(files), options.prune, manager->client));
  Preview(*manager, change, Preview::Depth::WarningsOnly, stop).sayWarnings();
  return commit(*manager, change, options, stop);
}

Result<> preview(const Options& options, const std::stop_token& stop) {
  std::vector<ProfileFile> files = TRY(readProfileFiles(options.files, options.recursive));
  const auto manager = TRY(connectToRead(options, stop));
  TRY(requireAnEngine(*manager->inventory));
  const Change change = TRY(changeFor(std::move(files), options.prune, manager->client));
  const Preview foreseen(*manager, change, Preview::Depth::Whole, stop);
  if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted");
  if (options.output == "json") {
    foreseen.sayJson();
    return foreseen.outcome();
  }
  foreseen.sayAll();
  TRY(foreseen.outcome());
  say("Nothing was changed.");
  return {};
}

Result<> undo(const Options& options, const std::stop_token& stop) {
  const auto manager = TRY(connectToWrite(options, stop));
  const std::map<std::string, Value> stored = TRY(readStoredProfiles(manager->client));
  Change change;
  for (const std::string& name : options.names) {
    if (!stored.contains(name)) {
      return fail(ErrorKind::NotFound, "there is no profile {}; see `kubectl get nrp`", quote(name));
    }
    const Value previous = stored.at(name)["metadata"]["annotations"][kPreviousSpec];
    if (!previous) {
      change.deleted.insert(name);
      continue;
    }
    const Value spec = TRY(within(fmt::format("{} of {}", kPreviousSpec, name), Value::parse(previous.text())));
    change.stored.push_back(TRY(profileFrom(name, spec.json(), stored.at(name)["metadata"]["labels"].textMap())));
  }
  TRY(manager->fill(/*withCrds=*/true, stop));
  return commit(*manager, change, options, stop);
}

}  // namespace nodefit::commands
