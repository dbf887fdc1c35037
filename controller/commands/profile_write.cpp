#include "commands/profile_write.h"

#include <nlohmann/json.hpp>

#include "operator/resources.h"

namespace nodefit::commands {
namespace {

Json objectToWrite(const ProfileFile& file) {
  const Value meta = file.object["metadata"];
  Json object{{"apiVersion", api::kApiVersion},
              {"kind", api::kProfileKind},
              {"metadata", {{"name", file.profile.meta.name}}},
              {"spec", file.object["spec"].json()}};
  if (meta["labels"]) object["metadata"]["labels"] = meta["labels"].json();
  for (const auto& [key, text] : meta["annotations"].textMap()) {
    if (key != kLastApplied && key != kPreviousSpec) object["metadata"]["annotations"][key] = text;
  }
  const std::string applied = serialize(object) + "\n";
  object["metadata"]["annotations"][kLastApplied] = applied;
  return object;
}

}  // namespace

Result<Value> writeProfile(kube::Client& client, const ProfileFile& file, const Value& stored, bool force,
                           bool dryRun) {
  const std::string& name = file.profile.meta.name;
  const std::string query = dryRun ? "?fieldValidation=Strict&dryRun=All" : "?fieldValidation=Strict";
  Json object = objectToWrite(file);
  if (force) object["spec"]["shrinkPolicy"] = "Force";
  if (!stored) return within("profile " + name, client.create(controller::kProfiles, object, query));
  object["spec"] = mergePatchBetween(stored["spec"].json(), object["spec"]);
  if (api::decodeProfile(stored).spec != file.profile.spec) object["metadata"]["annotations"][kPreviousSpec] = nullptr;
  return within("profile " + name, client.patch(controller::kProfiles.item(name) + query, object));
}

Result<Value> liftForce(kube::Client& client, const ProfileFile& file) {
  return client.patch(controller::kProfiles.item(file.profile.meta.name),
                      {{"spec", {{"shrinkPolicy", file.object["spec"]["shrinkPolicy"].json()}}}});
}

}  // namespace nodefit::commands
