#include "inspect/permissions.h"

#include <nlohmann/json.hpp>

#include "embedded/kRbacYaml.h"
#include "nodefit/document/text.h"
#include "nodefit/document/yaml.h"

namespace nodefit::commands {
namespace {

constexpr std::string_view kCommandRoles = R"(
rules:
  - {apiGroups: [nodefit.dev], resources: [noderesourceprofiles, machinesets], verbs: [get, create, delete]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [create, patch, delete]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings], verbs: [delete]}
---
metadata: {namespace: kube-system}
rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [delete]}]
---
metadata: {namespace: kube-system}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, create, patch]}]
)";

Result<bool> isAllowed(kube::Client& client, const Value& role, const Value& rule, const std::string& target,
                       const std::string& verb) {
  const auto [resource, subresource] = cut(target, '/');
  const std::vector<std::string> names = rule["resourceNames"].textList();
  const Json attributes{{"verb", verb},
                        {"group", rule["apiGroups"].textList().at(0)},
                        {"resource", resource},
                        {"subresource", subresource},
                        {"namespace", role["metadata"]["namespace"].text()},
                        {"name", names.empty() ? "" : names.front()}};
  const Value review = TRY(client.create({"/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"},
                                         {{"spec", {{"resourceAttributes", attributes}}}}));
  return review["status"]["allowed"].isTrue();
}

Result<std::vector<std::string>> missingFrom(kube::Client& client, std::string_view roles) {
  std::vector<std::string> missing;
  for (const YamlDocument& role : TRY(parseYaml(std::string(roles), "embedded roles"))) {
    for (const Value& rule : role.root["rules"].items()) {
      for (const std::string& target : rule["resources"].textList()) {
        for (const std::string& verb : rule["verbs"].textList()) {
          if (!TRY(isAllowed(client, role.root, rule, target, verb))) {
            missing.push_back(fmt::format("{} {}", verb, target));
          }
        }
      }
    }
  }
  return missing;
}

}  // namespace

Result<MissingPermissions> findMissingPermissions(kube::Client& client) {
  MissingPermissions missing;
  missing.needed = TRY(missingFrom(client, kRbacYaml));
  missing.optional = TRY(missingFrom(client, kCommandRoles));
  return missing;
}

}  // namespace nodefit::commands
