#include "nodefit/provision/worker_spec.h"

#include <nlohmann/json.hpp>

#include "nodefit/runtime/container.h"
#include "samples.h"

namespace nodefit::test {
namespace {

Value joinConfigFrom(const std::string& version, const std::string& arguments) {
  const std::string model = fmt::format(
      "{{kind: InitConfiguration}}\n---\n{{apiVersion: kubeadm.k8s.io/{}, kind: JoinConfiguration, controlPlane: {{}}, "
      "discovery: {{bootstrapToken: {{apiServerEndpoint: 'dev-external-load-balancer:6443', token: old.token}}}}, "
      "nodeRegistration: {{kubeletExtraArgs: {}}}}}",
      version, arguments);
  const provision::JoinFiles files =
      provision::joinFilesFor({.modelConfig = model,
                               .authority = "PEM",
                               .token = "new.secret",
                               .machine = {.meta = {"dev-p-1"}, .providerId = "id", .nodeLabels = {{"a", "b"}}},
                               .addresses = {"10.0.0.9", "fc00::9"}})
          .value();
  EXPECT_THAT(files.discovery, AllOf(HasSubstr("https://dev-external-load-balancer:6443"), HasSubstr("new.secret")));
  EXPECT_THAT(files.config, Not(testing::ContainsRegex("secret|old.token|controlPlane")));
  return yaml(files.config);
}

Value specLike(const std::string& role) {
  const Value model = yaml(fmt::format(
      "{{Config: {{Labels: {{io.x-k8s.kind.role: {}}}, Env: [KUBECONFIG=x, NO_PROXY=a]}}, HostConfig: {{Memory: 5, "
      "NanoCpus: 7, PortBindings: {{a: b}}, Binds: ['/lib/modules:/lib/modules:ro', "
      "'/run/docker.sock:/run/docker.sock', "
      "'model:/var:exec']}}}}",
      role));
  return Value(provision::containerSpecFor(model, {{.meta = {"new"}}, {.cpu = api::MilliCpu{500}}}, {}));
}

}  // namespace

TEST(JoinConfig, V1beta3HasAMapOfArguments) {
  const Value config = joinConfigFrom("v1beta3", "{node-ip: 10.0.0.2, node-labels: own=yes, max-pods: '50'}");
  EXPECT_EQ(config["nodeRegistration"]["kubeletExtraArgs"].textMap(),
            (StringMap{{"max-pods", "50"}, {"node-ip", "10.0.0.9"}, {"node-labels", "a=b"}, {"provider-id", "id"}}));
}

TEST(JoinConfig, V1beta4HasAListAndDualStackKeepsItsOrder) {
  const Value config = joinConfigFrom("v1beta4", "[{name: node-ip, value: 'fc00::2,10.0.0.2'}]");
  EXPECT_EQ(config["nodeRegistration"]["kubeletExtraArgs"].items().at(0)["value"].text(), "fc00::9,10.0.0.9");
  EXPECT_FALSE(config["discovery"]["timeout"]);
}

TEST(ContainerSpec, OnlyAWorkersMountsAreCopiedAndNoLimitOrPortIs) {
  const Value host = specLike("control-plane")["HostConfig"];
  EXPECT_THAT(host["Binds"].textList(), testing::ElementsAre("/lib/modules:/lib/modules:ro", "new:/var:exec"));
  EXPECT_FALSE(host["Memory"] || host["NanoCpus"] || host["PortBindings"]);
  EXPECT_EQ(host["CpuQuota"].integer(), 50'000);
  EXPECT_EQ(specLike("worker")["HostConfig"]["Binds"].items().size(), 3);
  EXPECT_THAT(specLike("worker")["Env"].textList(), testing::ElementsAre("NO_PROXY=a,new"));
}

TEST(ContainerSpec, LibpodGetsTheVolumeTheMountsTheLimitsAndACgroupNamespace) {
  const Value spec(runtime::libpodSpecOf("new", specLike("control-plane")));
  EXPECT_EQ(spec["volumes"].json(), yaml("[{Name: new, Dest: /var, Options: [exec]}]").json());
  EXPECT_EQ(spec["mounts"].items().at(0)["options"].textList(), std::vector<std::string>{"ro"});
  EXPECT_EQ(spec["resource_limits"].json(), yaml("{cpu: {quota: 50000, period: 100000}}").json());
  EXPECT_EQ(spec["env"].textMap(), (StringMap{{"NO_PROXY", "a,new"}}));
  EXPECT_EQ(spec["cgroupns"]["nsmode"].text(), "private");
}

}  // namespace nodefit::test
