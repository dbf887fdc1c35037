#include "operator/resources.h"

#include <array>
#include <span>

#include "embedded/kBindingCrd.h"
#include "embedded/kMachineCrd.h"
#include "embedded/kPoolCrd.h"
#include "embedded/kProfileCrd.h"
#include "nodefit/document/text.h"
#include "nodefit/document/yaml.h"
#include "nodefit/telemetry/log.h"

namespace nodefit::controller {
namespace {

const kube::Collection kCrds{"/apis/apiextensions.k8s.io/v1/customresourcedefinitions"};
constexpr std::array kCrdTexts{kProfileCrd, kBindingCrd, kPoolCrd, kMachineCrd};

Result<Value> embeddedCrd(std::string_view text) {
  return TRY(parseYaml(std::string(text), "embedded CRD")).front().root;
}

std::int64_t revisionOf(const Value& crd) {
  return toInteger(crd["metadata"]["annotations"]["nodefit.dev/revision"].text()).value_or(0);
}

}  // namespace

Result<Crds> servedCrds(kube::Client& client) {
  for (const kube::Collection& collection : {kProfiles, kBindings, kPools, kMachines}) {
    const Result<Value> page = client.get(collection.path + "?limit=1");
    const bool isOfPools = collection.spansNamespaces;
    if (failedWith(page, ErrorKind::NotFound)) return isOfPools ? Crds::OfSizes : Crds::None;
    if (failedWith(page, ErrorKind::Denied) && isOfPools) return Crds::OfSizes;
    TRY(page);
  }
  return Crds::All;
}

Result<CrdState> examineCrds(kube::Client& client) {
  CrdState state;
  for (const std::string_view text : kCrdTexts) {
    const Value crd = TRY(embeddedCrd(text));
    const std::string name = crd["metadata"]["name"].text();
    const Result<Value> found = client.get(kCrds.item(name));
    if (failedWith(found, ErrorKind::NotFound) || failedWith(found, ErrorKind::Denied)) continue;
    const Value installed = TRY(found);
    if (revisionOf(installed) < revisionOf(crd)) {
      state.outdated = fmt::format(
          "the CRD {} is at revision {}, and this nodefit has {}; newer fields are dropped until you run `kubectl "
          "apply -k crds` or `nodefit reconcile`",
          name, revisionOf(installed), revisionOf(crd));
    }
    if (installed["metadata"]["deletionTimestamp"]) {
      state.beingDeleted = fmt::format(
          "the CRD {} is being deleted, and waits for its nodes; finish that with `nodefit uninstall`", name);
    }
  }
  return state;
}

Result<> removeCrds(kube::Client& client, const std::stop_token& stop) {
  for (const std::string_view text : kCrdTexts) {
    const std::string path = kCrds.item(TRY(embeddedCrd(text))["metadata"]["name"].text());
    TRY(client.removeIfPresent(path));
    for (const auto deadline = Clock::now() + std::chrono::seconds(30); client.get(path);) {
      if (Clock::now() < deadline && sleepFor(Duration(50), stop)) continue;
      return fail(ErrorKind::Unavailable,
                  "a CRD is still being deleted; look for other finalizers in `kubectl get nodefit -A`");
    }
  }
  return {};
}

Result<> installCrds(kube::Client& client, Crds wanted, const std::stop_token& stop, IfBeingDeleted ifBeingDeleted) {
  bool upgraded = false;
  for (const std::string_view text : std::span(kCrdTexts).first(wanted == Crds::All ? kCrdTexts.size() : 2)) {
    const Value crd = TRY(embeddedCrd(text));
    const std::string name = crd["metadata"]["name"].text();
    const Result<Value> installed = client.get(kCrds.item(name));
    // Somebody who may not read CRDs can still use those that are there.
    if (failedWith(installed, ErrorKind::Denied) && TRY(servedCrds(client)) >= wanted) return {};
    if (installed && (*installed)["metadata"]["deletionTimestamp"]) {
      if (ifBeingDeleted == IfBeingDeleted::Use) continue;
      return fail(ErrorKind::Invalid, "{}", TRY(examineCrds(client)).beingDeleted);
    }
    if (!failedWith(installed, ErrorKind::NotFound) && revisionOf(TRY(installed)) >= revisionOf(crd)) continue;
    TRY(client.apply(kCrds.item(name), crd.json()));
    if (!installed) client.expectNewCrd();
    upgraded |= installed.has_value();
    log::info("installed a CRD", {{"name", name}});
  }
  // The API server keeps serving open watches with the old schema for a second, and those would drop new fields.
  if (upgraded) sleepFor(std::chrono::seconds(2), stop);
  for (const auto deadline = Clock::now() + std::chrono::seconds(30); TRY(servedCrds(client)) < wanted;) {
    if (Clock::now() > deadline || !sleepFor(Duration(50), stop)) {
      return fail(ErrorKind::Unavailable,
                  "the CRDs are not being served; see `kubectl describe crd noderesourceprofiles.nodefit.dev`");
    }
  }
  return {};
}

}  // namespace nodefit::controller
