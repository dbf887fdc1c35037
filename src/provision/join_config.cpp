#include <nlohmann/json.hpp>

#include <algorithm>

#include "nodefit/api/node.h"
#include "nodefit/document/yaml.h"
#include "nodefit/provision/worker_spec.h"

namespace nodefit::provision {
namespace {

/// v1beta3 has a map of them, and v1beta4 a list of names and values.
StringMap decodeArguments(const Value& arguments) {
  StringMap decoded = arguments.textMap();
  for (const Value& item : arguments.items()) decoded[item["name"].text()] = item["value"].text();
  return decoded;
}

Json encodeArguments(const StringMap& arguments, bool asList) {
  if (!asList) return arguments;
  Json list = Json::array();
  for (const auto& [name, value] : arguments) list.push_back({{"name", name}, {"value", value}});
  return list;
}

/// One address of each family that the model has, in the model's order.
std::string addressesLike(std::string_view ofModel, const std::vector<std::string>& own) {
  std::vector<std::string> chosen;
  for (const std::string_view address : split(ofModel, ',')) {
    const auto isOfSameFamily = [address](const std::string& one) {
      return one.contains(':') == address.contains(':');
    };
    if (const auto found = std::ranges::find_if(own, isOfSameFamily); found != own.end()) chosen.push_back(*found);
  }
  return join(chosen, ",");
}

Json registrationFor(const Value& ofModel, const JoinRequest& request, bool argumentsAreAList) {
  StringMap arguments = decodeArguments(ofModel["kubeletExtraArgs"]);
  std::vector<std::string> labels;
  for (const auto& [key, value] : request.machine.nodeLabels) labels.push_back(fmt::format("{}={}", key, value));
  arguments["node-labels"] = join(labels, ",");
  arguments["node-ip"] = addressesLike(arguments["node-ip"], request.addresses);
  arguments["provider-id"] = request.machine.providerId;
  arguments.erase("register-with-taints");
  arguments.erase("hostname-override");

  Json registration = ofModel.json();
  registration["name"] = request.machine.nodeName();
  registration["kubeletExtraArgs"] = encodeArguments(arguments, argumentsAreAList);
  registration["taints"] = Json::array();
  if (request.isTainted) registration["taints"].push_back({{"key", api::kUnsizedTaint}, {"effect", "NoSchedule"}});
  return registration;
}

Json discoveryKubeconfig(const std::string& endpoint, const JoinRequest& request) {
  const Json cluster{{"server", "https://" + endpoint},
                     {"certificate-authority-data", encodeBase64(request.authority)}};
  return {{"apiVersion", "v1"},
          {"kind", "Config"},
          {"clusters", Json::array({{{"name", "kind"}, {"cluster", cluster}}})},
          {"users", Json::array({{{"name", "joining"}, {"user", {{"token", request.token}}}}})},
          {"contexts", Json::array({{{"name", "joining"}, {"context", {{"cluster", "kind"}, {"user", "joining"}}}}})},
          {"current-context", "joining"}};
}

}  // namespace

Result<JoinFiles> joinFilesFor(const JoinRequest& request) {
  const auto documents = TRY(parseYaml(request.modelConfig, kKubeadmConfigPath, RepeatedKeys::LastWins));
  const auto found = std::ranges::find(documents, "JoinConfiguration",
                                       [](const YamlDocument& document) { return document.root["kind"].text(); });
  const Value model = found == documents.end() ? Value() : found->root;
  const std::string endpoint = model["discovery"]["bootstrapToken"]["apiServerEndpoint"].text();
  if (endpoint.empty() || request.authority.empty()) {
    return fail(ErrorKind::Invalid, "the node to copy lacks the cluster's CA, or a JoinConfiguration in {}",
                kKubeadmConfigPath);
  }
  const bool isV1beta3 = model["apiVersion"].text().ends_with("/v1beta3");
  Json config{{"apiVersion", model["apiVersion"].text()},
              {"kind", "JoinConfiguration"},
              {"discovery", {{"file", {{"kubeConfigPath", kDiscoveryPath}}}}},
              {"nodeRegistration", registrationFor(model["nodeRegistration"], request, !isV1beta3)}};
  // The directory of a control plane's patches is one of its own mounts.
  if (model["patches"] && !model["controlPlane"]) config["patches"] = model["patches"].json();
  if (isV1beta3) {
    config["discovery"]["timeout"] = "45s";
  } else {
    config["timeouts"] = {{"discovery", "45s"}, {"kubeletHealthCheck", "60s"}, {"tlsBootstrap", "60s"}};
  }
  return JoinFiles{toYaml(config), toYaml(discoveryKubeconfig(endpoint, request))};
}

}  // namespace nodefit::provision
