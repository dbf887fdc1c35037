#include <filesystem>
#include <fstream>

#include "nodefit/capacity/kubelet_sync.h"
#include "nodefit/capacity/policy.h"
#include "nodefit/kube/lease.h"
#include "nodefit/kube/work_queue.h"
#include "nodefit/runtime/engine.h"
#include "samples.h"
#include "stand_in_server.h"

namespace nodefit::test {

using Call = StandInServer::Call;
using Reply = StandInServer::Reply;

TEST(WorkQueue, AKeyWaitsOnceAndComesAgainOnlyAfterItIsDone) {
  kube::WorkQueue queue("test");
  for (const char* key : {"a", "a", "b"}) queue.add(key);
  EXPECT_EQ(queue.take({}), "a");
  queue.add("a");
  queue.add("c");
  EXPECT_EQ(queue.take({}), "b");
  EXPECT_EQ(queue.take({}), "c");
  for (const char* key : {"a", "b", "c"}) queue.done(key);
  EXPECT_EQ(queue.take({}), "a");
  queue.done("a");
  EXPECT_FALSE(queue.isBusyWith("a"));
}

TEST(WorkQueue, TheEarlierOfTwoDelaysWins) {
  kube::WorkQueue queue("test");
  for (const Duration delay : {Duration(3'600'000), Duration(1), Duration(3'600'000)}) queue.addAfter("a", delay);
  EXPECT_EQ(queue.take({}), "a");
  queue.done("a");
  EXPECT_FALSE(queue.isBusyWith("a"));
}

TEST(KubeClient, ReadsTheTokenFileAgainAfterA401) {
  const std::string path = fmt::format("{}nodefit-token-{}", testing::TempDir(), getpid());
  const StandInServer server(
      [](const Call& call) { return Reply{call.authorization == "Bearer new" ? 200 : 401, R"({"kind": "X"})"}; });
  kube::Client client({.endpoint = server.endpoint(), .tokenFile = path});
  std::ofstream(path) << "old\n";
  EXPECT_TRUE(failedWith(client.get("/x"), ErrorKind::Denied));
  std::ofstream(path) << "new\n";
  EXPECT_TRUE(client.get("/x"));
  std::filesystem::remove(path);
}

TEST(KubeClient, RetriesOnlyWhenInvitedAndAtMostTenTimes) {
  std::atomic<int> calls = 0;
  const StandInServer server([&calls](const Call& call) {
    ++calls;
    return Reply{429, "{}", call.path == "/invited" ? "Retry-After: 0\r\n" : ""};
  });
  kube::Client client({.endpoint = server.endpoint()});
  EXPECT_FALSE(client.get("/uninvited"));
  EXPECT_EQ(calls.exchange(0), 1);
  EXPECT_FALSE(client.get("/invited"));
  EXPECT_EQ(calls, 11);
}

TEST(Kubeconfig, FromASecretMayNotNameFilesOrSkipVerification) {
  for (const std::string extra : {"certificate-authority: /dev/null", "insecure-skip-tls-verify: true"}) {
    const auto loaded = kube::loadUntrustedConnection(
        "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "
        "'https://x', " +
        extra + "}}]}");
    EXPECT_THAT(loaded.error().message, HasSubstr("kubeconfig from a Secret"));
  }
}

TEST(Lease, AnotherHoldersTimestampsAreNeverBelieved) {
  const StandInServer server([](const Call& /*call*/) {
    return Reply{
        .body =
            R"({"kind": "Lease", "spec": {"holderIdentity": "other", "leaseDurationSeconds": 3600, "renewTime": "2001-01-01T00:00:00.000000Z"}})"};
  });
  kube::Lease lease({.endpoint = server.endpoint()}, "a", "b", "me");
  EXPECT_EQ(lease.tryAcquire(), false);
  EXPECT_EQ(lease.holder(), "other");
}

TEST(Policy, TheNewestServedVersionIsChosen) {
  for (const std::string served : {"v1", "v1alpha1", ""}) {
    const StandInServer server([&served](const Call& call) {
      if (call.path.ends_with("/" + served)) {
        return Reply{.body = R"({"kind": "X", "resources": [{"name": "mutatingadmissionpolicies"}]})"};
      }
      return call.path.ends_with("/v1") ? Reply{.body = R"({"kind": "X"})"} : Reply{404};
    });
    kube::Client client({.endpoint = server.endpoint()});
    EXPECT_EQ(capacity::servedPolicyVersion(client), served);
  }
}

TEST(Podman, OnlyTheVersionsThatReplaceAllLimitsAreSentThemAll) {
  const StringMap bodies{{"4.3.1", R"({"pids":{"limit":-1}})"},
                         {"5.2.0", R"({"memory":{"limit":1048576,"swap":2097152},"pids":{"limit":-1}})"},
                         {"5.4.0", R"({"pids":{"limit":-1}})"}};
  for (const auto& [version, body] : bodies) {
    const StandInServer server([&version, &body](const Call& call) {
      const bool expected =
          call.method == "GET" || (call.path == "/v4.0.0/libpod/containers/id/update" && call.body == body);
      return Reply{expected ? 201 : 400, R"({"host": {"cpus": 2}})",
                   "Api-Version: 1.41\r\nLibpod-API-Version: " + version + "\r\n"};
    });
    const auto engine = runtime::Engine::connect(std::make_shared<http::Client>(server.endpoint())).value();
    EXPECT_TRUE(engine->resize({.id = "id"}, {.memory = api::mebibytes(1), .swap = api::mebibytes(1)},
                               {.pids = api::Processes::unlimited()}))
        << version;
    EXPECT_EQ(engine->announcesUpdates(), version > "5");
  }
}

TEST(Podman, UnderSystemdAQuotaIsLiftedByAHugeOneThatReadsBackAsUnlimited) {
  for (const auto& [manager, quota] : StringMap{{"cgroupfs", "-1"}, {"systemd", "10000000000"}}) {
    const StandInServer server([&manager, &quota](const Call& call) {
      const bool expected = call.method == "GET" || call.body == R"({"cpu":{"period":100000,"quota":)" + quota + "}}";
      return Reply{expected ? 201 : 400,
                   R"({"host": {"cpus": 2, "cgroupControllers": ["cpu"], "cgroupManager": ")" + manager + R"("}})",
                   "Api-Version: 1.41\r\nLibpod-API-Version: 5.4.2\r\n"};
    });
    const auto engine = runtime::Engine::connect(std::make_shared<http::Client>(server.endpoint())).value();
    EXPECT_TRUE(engine->resize({.id = "id"}, {}, {.cpu = api::MilliCpu::unlimited()})) << manager;
    EXPECT_TRUE(runtime::cpuOfQuota(std::stoll(quota), 100'000).isUnlimited()) << manager;
  }
}

TEST(Container, LoadBalancersAndAnotherClustersNodesAreNotCandidates) {
  EXPECT_EQ(runtime::toolOf(yaml("{io.x-k8s.kind.cluster: a, io.x-k8s.kind.role: external-load-balancer}")),
            runtime::NodeTool::NotANode);
  EXPECT_EQ(runtime::toolOf(yaml("{k3d.cluster: a, k3d.role: registry}")), runtime::NodeTool::NotANode);
  const runtime::Container container{.name = "c", .kindCluster = "a"};
  for (const auto& [provider, wanted] : std::map<std::string, bool>{
           {"kind://docker/a/c", true}, {"kind://docker/b/c", false}, {"docker:////c", true}, {"aws:///c", false}}) {
    EXPECT_EQ(container.couldBe({.name = "node", .state = {.providerId = provider}}), wanted) << provider;
  }
}

}  // namespace nodefit::test
