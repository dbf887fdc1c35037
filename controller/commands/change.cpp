#include "commands/change.h"

#include <nlohmann/json.hpp>

#include "commands/rollout.h"
#include "commands/teardown.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

/// The write that replaces a stored profile's spec with a file's.
class ProfileWrite {
 public:
  static Result<ProfileWrite> prepare(kube::Client& client, const ProfileFile& file) {
    ProfileWrite write(file);
    const Result<Value> stored = client.get(controller::kProfiles.item(write.name_));
    if (!failedWith(stored, ErrorKind::NotFound)) write.replace(TRY(stored), file.profile.spec);
    return write;
  }

  Result<Value> send(kube::Client& client, bool dryRun) const {
    const std::string query = dryRun ? "?fieldValidation=Strict&dryRun=All" : "?fieldValidation=Strict";
    return within("profile " + name_, exists_ ? client.patch(controller::kProfiles.item(name_) + query, object_)
                                              : client.create(controller::kProfiles, object_, query));
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool changesSpec() const { return changesSpec_; }
  [[nodiscard]] bool hasPrevious() const { return hasPrevious_; }

 private:
  explicit ProfileWrite(const ProfileFile& file) : name_(file.profile.meta.name) {
    const Value meta = file.object["metadata"];
    object_ = {{"apiVersion", api::kApiVersion},
               {"kind", api::kProfileKind},
               {"metadata", {{"name", name_}}},
               {"spec", file.object["spec"].json()}};
    if (meta["labels"]) object_["metadata"]["labels"] = meta["labels"].json();
    // This one lets a later `kubectl apply` remove fields too.
    constexpr const char* kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";
    for (const auto& [key, text] : meta["annotations"].textMap()) {
      if (key != kLastApplied && key != kPreviousSpec) object_["metadata"]["annotations"][key] = text;
    }
    const std::string applied = serialize(object_) + "\n";
    object_["metadata"]["annotations"][kLastApplied] = applied;
  }

  void replace(const Value& stored, const api::ProfileSpec& spec) {
    const api::Profile before = api::decodeProfile(stored);
    exists_ = true;
    changesSpec_ = before.spec != spec;
    // A spec that was refused is no size to go back to.
    const bool wasRefused = api::meaningOf(before.conditions.ready.reason).rollBack == api::RollBack::AtOnce;
    const bool keepsPrevious = changesSpec_ && !wasRefused;
    if (keepsPrevious) object_["metadata"]["annotations"][kPreviousSpec] = serialize(stored["spec"].json());
    hasPrevious_ = keepsPrevious || stored["metadata"]["annotations"][kPreviousSpec];
    object_["spec"] = mergePatchBetween(stored["spec"].json(), object_["spec"]);
  }

  std::string name_;
  Json object_;
  bool exists_ = false;
  bool changesSpec_ = true;
  bool hasPrevious_ = false;
};

void sayUndo(const std::vector<ProfileWrite>& writes, const controller::Target& target) {
  std::vector<std::string> names;
  bool onlyNew = true;
  for (const ProfileWrite& write : writes) {
    if (!write.changesSpec()) continue;
    names.push_back(write.name());
    onlyNew &= !write.hasPrevious();
  }
  if (!names.empty()) say("To undo: " + commandFor((onlyNew ? "delete " : "undo ") + join(names, " "), target));
}

/// Another command may create the profile between our read and our write.
Result<Value> store(kube::Client& client, const ProfileFile& file, ProfileWrite& write) {
  Result<Value> reply = write.send(client, /*dryRun=*/false);
  if (!failedWith(reply, ErrorKind::Conflict)) return reply;
  write = TRY(ProfileWrite::prepare(client, file));
  return write.send(client, /*dryRun=*/false);
}

}  // namespace

plan::Snapshot<api::Profile> Change::appliedTo(plan::Snapshot<api::Profile> profiles) const {
  for (auto& profile : profiles) {
    if (!deleted.contains(profile->meta.name)) continue;
    api::Profile going = *profile;
    going.meta.deletedAt = WallTime();
    profile = std::make_shared<const api::Profile>(std::move(going));
  }
  for (const ProfileFile& file : stored) {
    std::erase_if(profiles, [&file](const auto& other) { return other->meta.name == file.profile.meta.name; });
    profiles.push_back(std::make_shared<const api::Profile>(file.profile));
  }
  return profiles;
}

Result<std::map<std::string, Value>> readStoredProfiles(kube::Client& client) {
  std::map<std::string, Value> profiles;
  const Result<std::string> listed = client.list(controller::kProfiles, [&profiles](const Value& object) -> Result<> {
    profiles[object["metadata"]["name"].text()] = object;
    return {};
  });
  if (!failedWith(listed, ErrorKind::NotFound)) TRY(listed);
  return profiles;
}

Result<> commit(controller::Manager& manager, const Change& change, const Options& options,
                const std::stop_token& stop) {
  std::vector<ProfileWrite> writes;
  for (const ProfileFile& file : change.stored) {
    writes.push_back(TRY(ProfileWrite::prepare(manager.client, file)));
    if (change.stored.size() > 1) TRY(writes.back().send(manager.client, /*dryRun=*/true));
  }
  Rollout rollout(manager);
  for (std::size_t i = 0; i < writes.size(); ++i) {
    rollout.add(TRY(manager.profiles.remember(store(manager.client, change.stored[i], writes[i]))));
  }
  Teardown teardown(manager, change.deleted);
  TRY(teardown.start());

  const auto poll = [&] {
    const bool tornDown = teardown.poll();
    return rollout.poll() && tornDown;
  };
  const Result<bool> finished = reconcileUntil(
      manager, options, stop, {poll, [&rollout] { return rollout.bindingNames(); }, [&rollout] { rollout.sayRoom(); }});
  std::vector<std::string> failures = teardown.conclude();
  std::ranges::move(rollout.conclude(), std::back_inserter(failures));
  sayUndo(writes, options.target);
  const bool inTime = TRY(finished);
  if (failures.empty() && inTime) return {};
  if (failures.empty()) failures.emplace_back("the nodes have not been looked at anew; see `nodefit doctor`");
  return fail(ErrorKind::Failed, "{}{}", inTime ? "" : fmt::format("gave up after {} s; ", options.timeoutSeconds),
              join(failures, "\n"));
}

}  // namespace nodefit::commands
