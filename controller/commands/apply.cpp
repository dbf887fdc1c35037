#include <nlohmann/json.hpp>

#include "commands/one_shot.h"
#include "commands/profile_files.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

/// The file's spec replaces the stored one whole. The annotation lets a later `kubectl apply` remove fields too.
Result<Value> storeProfile(kube::Client& client, const ProfileFile& file) {
  const Value meta = file.object["metadata"];
  Json object{{"apiVersion", api::kApiVersion},
              {"kind", api::kProfileKind},
              {"metadata", {{"name", file.profile.meta.name}}},
              {"spec", file.object["spec"].json()}};
  for (const char* key : {"labels", "annotations"}) {
    if (meta[key]) object["metadata"][key] = meta[key].json();
  }
  constexpr const char* kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";
  if (meta["annotations"]) object["metadata"]["annotations"].erase(kLastApplied);
  const std::string applied = serialize(object) + "\n";
  object["metadata"]["annotations"][kLastApplied] = applied;

  const std::string path = controller::kProfiles.item(file.profile.meta.name);
  const Result<Value> stored = client.get(path);
  if (failedWith(stored, ErrorKind::NotFound)) return client.create(controller::kProfiles, object);
  object["spec"] = mergePatchBetween(TRY(stored)["spec"].json(), object["spec"]);
  return client.patch(path, object);
}

/// Follows the profiles that were applied.
class Rollout {
 public:
  Rollout(controller::World& world, std::vector<std::string> names) : world_(world), names_(std::move(names)) {}

  /// Prints what is new, and says whether every profile has come to rest.
  bool poll() {
    bool finished = true;
    const auto bindings = world_.bindings.all();
    for (const std::string& name : names_) {
      const auto [reason, message] = verdictOf(name);
      finished &= api::isReady(reason) || api::isStalled(reason) || reason == api::Reason::Suspended;
      if (!isObserved(name)) continue;
      bool hasNodes = false;
      for (const auto& binding : bindings) {
        if (binding->assignment.profile != name) continue;
        hasNodes = true;
        progress_.update(*binding);
        finished &= binding->currentVerdict().reason != api::Reason::Progressing;
      }
      if (!hasNodes && toneOf(reason) == Tone::Waiting && reason != api::Reason::Progressing &&
          reason != api::Reason::Suspended) {
        progress_.update(name, Tone::Waiting, fmt::format("profile {}: {}: {}", name, api::nameOf(reason), message));
      }
    }
    return finished;
  }

  /// Prints a last line for each profile that is in order, and returns those of the others.
  std::vector<std::string> conclude() const {
    std::vector<std::string> failures;
    for (const std::string& name : names_) {
      const auto [reason, message] = verdictOf(name);
      if (api::isReady(reason) || reason == api::Reason::Suspended) {
        say(fmt::format("Profile {} is {}: {}.", name, api::isReady(reason) ? "ready" : "suspended", message));
      } else {
        failures.push_back(fmt::format("profile {} is not ready: {}: {}", name, api::nameOf(reason), message));
      }
    }
    return failures;
  }

 private:
  [[nodiscard]] bool isObserved(const std::string& name) const {
    const auto profile = world_.profiles.find(name);
    return profile && profile->conditions.observedGeneration == profile->meta.generation;
  }

  [[nodiscard]] api::Verdict verdictOf(const std::string& name) const {
    const auto profile = world_.profiles.find(name);
    if (!profile || profile->meta.deletedAt) {
      return {api::Reason::InvalidSpec, "it is being deleted; apply it again when it has gone"};
    }
    if (profile->conditions.observedGeneration == profile->meta.generation) return profile->conditions.verdict;
    return {api::Reason::Progressing, "no operator has looked at it yet"};
  }

  controller::World& world_;
  std::vector<std::string> names_;
  Progress progress_;
};

std::string shellWord(const std::string& word) {
  if (std::ranges::all_of(word, [](unsigned char c) {
        return std::isalnum(c) != 0 || std::string_view("/:._-@=").contains(static_cast<char>(c));
      })) {
    return word;
  }
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string undoCommand(const controller::Target& target, const std::vector<std::string>& names) {
  std::string command = "nodefit delete " + join(names, " ");
  if (!target.kubeconfig.empty()) command += " --kubeconfig " + shellWord(target.kubeconfig);
  if (!target.context.empty()) command += " --context " + shellWord(target.context);
  for (const std::string& endpoint : target.runtimeEndpoints) command += " --runtime-endpoint " + shellWord(endpoint);
  return command + (target.matchUnlabeled ? " --match-unlabeled-containers" : "");
}

}  // namespace

Result<> apply(const Options& options, const std::stop_token& stop) {
  const std::vector<ProfileFile> files = TRY(readProfileFiles(options.files, options.recursive));
  const auto world = TRY(controller::World::connect(options.target, stop));
  TRY(requireWorker(*world, stop));
  TRY(controller::installCrds(world->client, stop));
  TRY(world->fill(/*withCrds=*/true, stop));
  std::vector<std::string> names;
  for (const ProfileFile& file : files) {
    names.push_back(file.profile.meta.name);
    TRY(within("profile " + names.back(), world->profiles.remember(storeProfile(world->client, file))));
  }

  Rollout rollout(*world, names);
  const Result<bool> finished = reconcileUntil(*world, options, stop, [&rollout] { return rollout.poll(); });
  const std::vector<std::string> failures = rollout.conclude();
  say("To undo: " + undoCommand(options.target, names));
  const bool inTime = TRY(finished);
  if (failures.empty()) return {};
  return fail(ErrorKind::Failed, "{}{}", inTime ? "" : fmt::format("gave up after {} s; ", options.timeoutSeconds),
              join(failures, "\n"));
}

}  // namespace nodefit::commands
