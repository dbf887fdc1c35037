#pragma once

#include <nlohmann/json.hpp>

#include "fake_node.h"
#include "nodefit/plan/node/meminfo.h"
#include "samples.h"

namespace nodefit::test {

using ChangeOutcome = api::ChangeReport::Outcome;

inline const api::KubeletSettings kSmall{
    .allocatableCpu = api::MilliCpu{1500}, .memory = api::mebibytes(1024), .maxPods = 20};
inline const api::KubeletSettings kViewed{
    .memory = api::mebibytes(1024), .podView = true, .podViewCpu = api::MilliCpu{500}};
inline constexpr const char* kInstalled = "/var/lib/nodefit-agent-1";

/// Requests to the agent in a fake node.
struct AgentRig {
  AgentRig() { node.images.byName["loaded"] = {"sha256:a"}; }

  template <class Request>
  typename Request::Reply ask(const Request& request, const std::string& ownPath = kInstalled) {
    // Through both encodings, as in a real call.
    const auto reply = agent::answer(node.system(), ownPath, api::decodeRequest(api::encodeRequest(request)).value());
    return std::get<typename Request::Reply>(api::decodeReply(api::encodeReply(reply)).value());
  }
  api::ChangeReport change(const api::KubeletSettings& settings, bool restart = true) {
    return ask(api::ChangeKubelet{launcher, settings, restart});
  }
  api::KubeletState probe() { return ask(api::ProbeKubelet{launcher}).state; }
  api::Preflight preflight(const api::Limits& changes) { return ask(api::RunPreflight{launcher, changes}); }
  [[nodiscard]] api::Bytes kubeletsMemory() const { return plan::memoryTotalOf(node.read(node.kubeletMeminfo)); }

  /// Gives the specification as the real runc reads it.
  Json create(const Json& specification) {
    node.put("/bundle/config.json", specification.dump());
    agent::runAsShim(node.system(), FakeNode::kRunc,
                     {"runc", "--root", "/run/x", "create", "--bundle", "/bundle", "abc"});
    return Json::parse(node.read("/bundle/config.json"));
  }

  /// Whether what is at runc's path is runc, or leads to it.
  bool runcWorks() {
    const std::string front = node.read(FakeNode::kRunc);
    if (front == "script") {
      return node.exists("/etc/nodefit/kubelet-start") && node.read("/run/nodefit/real/runc") == "runc";
    }
    const agent::Program next = agent::runAsShim(node.system(), FakeNode::kRunc, {"runc", "--version"});
    return front == "runc" || node.read(next.paths.front()) == "runc";
  }

  /// As the kubelet notes it for the container that `burstable` specifies.
  void allocate(const Json& resources) {
    const Json pods{{"entries", {{"uid", {{"ContainerResources", {{"main", resources}}}}}}}};
    node.put("/var/lib/kubelet/allocated_pods_state", Json{{"data", pods.dump()}}.dump());
  }

  void sizeAsSecondRelease() {
    node.put("/etc/nodefit/kubelet-start", "#!/bin/sh\n");
    node.put(api::kSettingsPath, kViewed.text());
    node.put(api::kDropInPath, "ExecStart=/bin/sh /etc/nodefit/kubelet-start /usr/bin/kubelet --max-pods=50");
    node.put("/etc/nodefit/in-place-of/runc", "script");
    node.put("/run/nodefit/real/runc", "");
    node.bind(FakeNode::kRunc, "/run/nodefit/real/runc").value();
    node.bind("/etc/nodefit/in-place-of/runc", FakeNode::kRunc).value();
    node.run({"systemctl", "daemon-reload"}).value();
  }

  FakeNode node;
  api::Launcher launcher = api::Launcher::Systemd;
};

class Agent : public testing::Test, protected AgentRig {};

inline Json burstable(int score) {
  return {{"process", {{"oomScoreAdj", score}}},
          {"annotations", {{"io.kubernetes.cri.sandbox-uid", "uid"}, {"io.kubernetes.cri.container-name", "main"}}}};
}

/// 0 is the host's disk.
inline api::KubeletSettings withDisk(std::int64_t mebibytes) {
  if (mebibytes == 0) return {};
  return {.limits = {.disk = api::mebibytes(mebibytes)}};
}

/// Kills the agent before each step of `act` in turn, and then has each of those steps fail in turn.
inline void sweepFaults(const std::function<void(AgentRig&)>& prepare, const std::function<void(AgentRig&)>& act,
                        const std::function<void(AgentRig&)>& check) {
  for (const FakeNode::Fault fault : {FakeNode::Fault::Kill, FakeNode::Fault::Fail}) {
    for (int steps = 0; !testing::Test::HasFailure(); ++steps) {
      SCOPED_TRACE(fmt::format("{} step {}", fault == FakeNode::Fault::Kill ? "killed before" : "failing", steps));
      AgentRig rig;
      prepare(rig);
      rig.node.fault = fault;
      rig.node.stepsLeft = steps;
      try {
        act(rig);
      } catch (const AgentKilled&) {
        // A node that was killed while it started is started again by `check`.
        if (rig.node.exists("/run/systemd/system")) {
          EXPECT_TRUE(rig.node.startKubelet());
        }
      }
      if (std::exchange(rig.node.stepsLeft, std::nullopt)) {
        EXPECT_GT(steps, 5);
        break;
      }
      check(rig);
    }
  }
}

}  // namespace nodefit::test
