#include "nodefit/capacity/policy.h"

#include <nlohmann/json.hpp>

#include <thread>

#include "embedded/kPolicyYaml.h"
#include "embedded/kTolerationsYaml.h"
#include "nodefit/capacity/node_status.h"
#include "nodefit/document/yaml.h"
#include "nodefit/telemetry/log.h"

namespace nodefit::capacity {
namespace {

constexpr std::string_view kAdmissionGroup = "admissionregistration.k8s.io";

std::string policyPath(const std::string& version, bool ofBinding, std::string_view name = kPolicyName) {
  return fmt::format("/apis/{}/{}/mutatingadmissionpolic{}/{}", kAdmissionGroup, version,
                     ofBinding ? "ybindings" : "ies", name);
}

/// Whether `live` has all that `wanted` has. The API server adds defaults.
bool covers(const Json& live, const Json& wanted) {
  if (!wanted.is_structured() || live.type() != wanted.type()) return live == wanted;
  if (wanted.is_array()) return std::ranges::equal(live, wanted, covers);
  return std::ranges::all_of(wanted.get_ref<const Json::object_t&>(), [&live](const auto& member) {
    return live.contains(member.first) && covers(live[member.first], member.second);
  });
}

/// Returns whether the objects have been in place for long enough that the API server must have loaded them.
Result<bool> installPolicy(kube::Client& client, const std::string& version, std::string_view yaml,
                           const Json& owners = {}) {
  bool established = true;
  for (const YamlDocument& document : TRY(parseYaml(std::string(yaml), "embedded policy"))) {
    const Value& wanted = document.root;
    const std::string path =
        policyPath(version, wanted["kind"].text().ends_with("Binding"), wanted["metadata"]["name"].text());
    const Result<Value> found = client.get(path);
    const bool isPresent = !failedWith(found, ErrorKind::NotFound);
    if (isPresent && covers(TRY(found)["spec"].json(), wanted["spec"].json()) &&
        (*found)["metadata"]["ownerReferences"].json() == owners) {
      const auto created = parseTime((*found)["metadata"]["creationTimestamp"].text());
      // The API server's clock may be ahead, as in a virtual machine.
      established &= created && std::chrono::abs(std::chrono::system_clock::now() - *created) > std::chrono::seconds(3);
      continue;
    }
    Json object = wanted.json();
    if (!owners.is_null()) object["metadata"]["ownerReferences"] = owners;
    object["apiVersion"] = fmt::format("{}/{}", kAdmissionGroup, version);
    TRY(client.apply(path, object));
    log::info("installed the admission policy", {{"kind", wanted["kind"].text()}, {"server", client.server()}});
    established = false;
  }
  return established;
}

}  // namespace

Result<std::string> servedPolicyVersion(kube::Client& client) {
  for (const char* version : {"v1", "v1beta1", "v1alpha1"}) {
    const Result<Value> discovery = client.get(fmt::format("/apis/{}/{}", kAdmissionGroup, version));
    if (failedWith(discovery, ErrorKind::NotFound)) continue;
    for (const Value& resource : TRY(discovery)["resources"].items()) {
      if (resource["name"].text() == "mutatingadmissionpolicies") return version;
    }
  }
  return "";
}

Result<bool> policyCanBeHad(kube::Client& client) {
  const std::string version = TRY(servedPolicyVersion(client));
  if (version.empty()) return false;
  const Result<Value> found = client.get(policyPath(version, /*ofBinding=*/false));
  if (failedWith(found, ErrorKind::Denied)) return false;
  if (!failedWith(found, ErrorKind::NotFound)) TRY(found);
  return true;
}

Result<> removePolicies(kube::Client& client) {
  const std::string version = TRY(servedPolicyVersion(client));
  if (version.empty()) return {};
  for (const char* name : {kPolicyName, kTolerationsPolicyName}) {
    for (const bool ofBinding : {true, false}) TRY(client.removeIfPresent(policyPath(version, ofBinding, name)));
  }
  return {};
}

Result<bool> ensureTolerations(kube::Client& client, const std::vector<api::Meta>& owners) {
  const std::string version = TRY(servedPolicyVersion(client));
  if (version.empty()) return true;
  Json references = Json::array();
  for (const api::Meta& owner : owners) {
    references.push_back(
        {{"apiVersion", api::kApiVersion}, {"kind", api::kProfileKind}, {"name", owner.name}, {"uid", owner.uid}});
  }
  return installPolicy(client, version, kTolerationsYaml, references);
}

Result<bool> PolicyKeeper::ensure(const std::string& nodeName) {
  const std::scoped_lock lock(mutex_);
  if (Clock::now() < validUntil_) return working_;
  Result<bool> working = establish(nodeName);
  if (failedWith(working, ErrorKind::Denied) || failedWith(working, ErrorKind::Invalid)) {
    log::warn("cannot install the admission policy", {{"error", working.error().message}});
    working = false;
  }
  working_ = TRY(std::move(working));
  distrusted_ = !working_;
  validUntil_ = working_ ? Clock::time_point::max() : Clock::now() + std::chrono::minutes(1);
  return working_;
}

void PolicyKeeper::installAhead() {
  const std::scoped_lock lock(mutex_);
  const std::string version = servedPolicyVersion(client_).value_or("");
  if (version.empty()) return;
  const bool isLoaded = installPolicy(client_, version, kPolicyYaml).value_or(false);
  if (!isLoaded) distrusted_ = true;
}

void PolicyKeeper::distrust() {
  const std::scoped_lock lock(mutex_);
  if (working_) validUntil_ = Clock::time_point::min();
  distrusted_ = true;
}

Result<bool> PolicyKeeper::establish(const std::string& nodeName) {
  const std::string version = TRY(servedPolicyVersion(client_));
  if (version.empty()) return false;
  if (TRY(installPolicy(client_, version, kPolicyYaml)) && !distrusted_) return true;
  return awaitEffect(nodeName);
}

/// The API server loads policies about once a second. A slower one is asked again by a later reconcile.
Result<bool> PolicyKeeper::awaitEffect(const std::string& nodeName) {
  const api::NodeResource probe = api::NodeResource::capacity("nodefit.dev/probe");
  const std::string mark = api::encodeMark("probe", {{probe, api::Quantity::ofUnits(1)}});
  const Json patch{{"metadata", {{"annotations", {{api::kMarkAnnotation, mark}}}}}};
  const auto since = std::exchange(awaitedSince_, std::nullopt).value_or(Clock::now());
  for (const auto deadline = Clock::now() + std::chrono::seconds(2); Clock::now() < deadline;) {
    const Value reply = TRY(client_.patch(nodeCollection().item(nodeName, "status") + "?dryRun=All", patch));
    if (api::decodeNode(reply).shown(probe)) return true;
    std::this_thread::sleep_for(Duration(50));
  }
  if (Clock::now() - since < std::chrono::seconds(20)) {
    awaitedSince_ = since;
    return fail(ErrorKind::Conflict, "the API server has not loaded the admission policy yet");
  }
  log::warn("the admission policy is installed but has no effect", {{"server", client_.server()}});
  return false;
}

}  // namespace nodefit::capacity
