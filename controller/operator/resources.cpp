#include "operator/resources.h"

#include "embedded/kBindingCrd.h"
#include "embedded/kProfileCrd.h"
#include "nodefit/document/text.h"
#include "nodefit/document/yaml.h"
#include "nodefit/telemetry/log.h"

namespace nodefit::controller {
namespace {

std::int64_t revisionOf(const Value& crd) {
  return toInteger(crd["metadata"]["annotations"]["nodefit.dev/revision"].text()).value_or(0);
}

}  // namespace

Result<bool> crdsAreServed(kube::Client& client) {
  for (const kube::Collection& collection : {kProfiles, kBindings}) {
    const Result<Value> page = client.get(collection.path + "?limit=1");
    if (failedWith(page, ErrorKind::NotFound)) return false;
    TRY(page);
  }
  return true;
}

Result<> installCrds(kube::Client& client, const std::stop_token& stop) {
  const kube::Collection crds{"/apis/apiextensions.k8s.io/v1/customresourcedefinitions"};
  for (const std::string_view text : {kProfileCrd, kBindingCrd}) {
    const Value crd = TRY(parseYaml(std::string(text), "embedded CRD")).front().root;
    const std::string name = crd["metadata"]["name"].text();
    const Result<Value> installed = client.get(crds.item(name));
    // Somebody who may not read CRDs can still use those that are there.
    if (failedWith(installed, ErrorKind::Denied) && TRY(crdsAreServed(client))) return {};
    if (!failedWith(installed, ErrorKind::NotFound) && revisionOf(TRY(installed)) >= revisionOf(crd)) continue;
    TRY(client.apply(crds.item(name), crd.json()));
    log::info("installed a CRD", {{"name", name}});
  }
  for (const auto deadline = Clock::now() + std::chrono::seconds(30); !TRY(crdsAreServed(client));) {
    if (Clock::now() > deadline || !sleepFor(Duration(50), stop)) {
      return fail(ErrorKind::Unavailable,
                  "the CRDs are not being served; see `kubectl describe crd noderesourceprofiles.nodefit.dev`");
    }
  }
  return {};
}

}  // namespace nodefit::controller
