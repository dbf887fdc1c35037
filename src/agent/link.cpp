#include "link.h"

#include <algorithm>

#include "nodefit/document/value.h"

namespace nodefit::agent {
namespace {

constexpr const char* kLink = "eth0";
constexpr const char* kInlet = "nodefit-in";
constexpr const char* kBucketHandle = "6e66:";
constexpr const char* kRedirectPreference = "28262";
/// Stands for our queues even if somebody has deleted the inlet. Like them, it ends with the container.
constexpr const char* kShapedMark = "/run/nodefit/shaped";

/// None of these commands has a word of the user's.
Result<std::string> runLine(const System& node, std::string_view line) {
  const std::vector<std::string_view> words = splitAtSpaces(line);
  return node.kernel.run({words.begin(), words.end()});
}

bool hasInlet(const Root& files) { return files.exists(fmt::format("/sys/class/net/{}", kInlet)); }

Result<std::vector<Value>> queuesOf(const System& node, std::string_view device) {
  const std::string shown = TRY(runLine(node, fmt::format("tc -json qdisc show dev {}", device)));
  const Value queues = TRY(Value::parse(shown));
  return queues.items();
}

std::optional<api::BitRate> bucketRate(const System& node, std::string_view device) {
  for (const Value& queue : queuesOf(node, device).value_or(std::vector<Value>())) {
    if (queue["handle"].text() == kBucketHandle) return api::BitRate{queue["options"]["rate"].integer() * 8};
  }
  return std::nullopt;
}

Result<std::string> filtersOfLink(const System& node) {
  return runLine(node, fmt::format("tc filter show dev {} ingress", kLink));
}

/// As the kubelet is told it: 6443 on kind, and 8443 on minikube.
std::int64_t apiServerPort(const Root& files) {
  const std::string kubeconfig = files.read("/etc/kubernetes/kubelet.conf");
  for (const std::string_view line : split(kubeconfig, '\n')) {
    const std::string_view entry = trim(line);
    if (entry.starts_with("server:")) return toInteger(entry.substr(entry.rfind(':') + 1)).value_or(443);
  }
  return 6443;
}

/// Lets the API server's traffic jump the queue, so that a flood cannot crowd out the kubelet's heartbeats.
Result<> favourApiServer(const System& node, std::string_view device, std::int64_t backlog) {
  TRY(runLine(node, fmt::format("tc qdisc add dev {} parent {}1 handle 6e67: htb default 2", device, kBucketHandle)));
  for (const int lane : {1, 2}) {
    TRY(runLine(node, fmt::format("tc class add dev {0} parent 6e67: classid 6e67:{1} htb prio {1} rate 400gbit burst "
                                  "64m cburst 64m quantum 65536",
                                  device, lane)));
    TRY(runLine(node, fmt::format("tc qdisc add dev {} parent 6e67:{} bfifo limit {}", device, lane, backlog)));
  }
  for (const char* family : {"protocol ip pref 1 u32 match ip", "protocol ipv6 pref 2 u32 match ip6"}) {
    for (const char* port : {"sport", "dport"}) {
      TRY(runLine(node, fmt::format("tc filter add dev {} parent 6e67: {} {} {} 0xffff flowid 6e67:1", device, family,
                                    port, apiServerPort(node.files))));
    }
  }
  return {};
}

Result<> addBucket(const System& node, std::string_view device, api::BitRate rate) {
  const std::int64_t bytesASecond = rate.value / 8;
  const std::int64_t burst = std::max<std::int64_t>(bytesASecond / 100, 16'384);
  const std::int64_t backlog = std::max<std::int64_t>(bytesASecond / 10, 131'072);
  TRY(runLine(node, fmt::format("tc qdisc add dev {} root handle {} tbf rate {}bps burst {} limit {}", device,
                                kBucketHandle, bytesASecond, burst, backlog)));
  return favourApiServer(node, device, backlog);
}

Result<> addQueues(const System& node, api::BitRate rate) {
  TRY(runLine(node, fmt::format("ip link add {} up type ifb", kInlet)));
  TRY(addBucket(node, kInlet, rate));
  TRY(addBucket(node, kLink, rate));
  TRY(runLine(node, fmt::format("tc qdisc replace dev {} ingress", kLink)));
  TRY(runLine(
      node,
      fmt::format(
          "tc filter add dev {} ingress protocol all pref {} u32 match u32 0 0 action mirred egress redirect dev {}",
          kLink, kRedirectPreference, kInlet)));
  return {};
}

/// The mark goes last, and only once each queue is known to have gone.
Result<> removeQueues(const System& node) {
  if (TRY(filtersOfLink(node)).contains(kRedirectPreference)) {
    TRY(runLine(node, fmt::format("tc filter del dev {} ingress pref {}", kLink, kRedirectPreference)));
  }
  // The ingress queue stays if somebody else has come to use it.
  const bool hasFilters = !TRY(filtersOfLink(node)).empty();
  for (const Value& queue : TRY(queuesOf(node, kLink))) {
    if (queue["kind"].text() == "ingress" && !hasFilters) {
      TRY(runLine(node, fmt::format("tc qdisc del dev {} ingress", kLink)));
    }
    if (queue["handle"].text() == kBucketHandle) TRY(runLine(node, fmt::format("tc qdisc del dev {} root", kLink)));
  }
  if (hasInlet(node.files)) TRY(runLine(node, fmt::format("ip link del {}", kInlet)));
  return node.files.remove(kShapedMark);
}

/// As the kernel has it, and as `wanted` names it if that is the same. Absent unless both directions are held alike.
std::optional<api::BitRate> shapedRate(const System& node, std::optional<api::BitRate> wanted) {
  if (!hasInlet(node.files)) return std::nullopt;
  const std::optional<api::BitRate> rate = bucketRate(node, kLink);
  if (!rate || rate != bucketRate(node, kInlet) || !filtersOfLink(node).value_or("").contains(kInlet)) {
    return std::nullopt;
  }
  // The kernel counts whole bytes.
  return wanted && wanted->value / 8 == rate->value / 8 ? wanted : rate;
}

/// Why our queues cannot be put in place, and the fix. Empty if they can.
std::string linkObstacle(const System& node) {
  const Result<std::vector<Value>> queues = queuesOf(node, kLink);
  if (!queues) {
    return fmt::format("limits.bandwidth needs tc and {} in the node ({}); remove it for this node", kLink,
                       queues.error().message);
  }
  for (const Value& queue : *queues) {
    const std::string handle = queue["handle"].text();
    const bool isForeignRoot = queue["root"].isTrue() && handle != kBucketHandle && handle != "0:";
    const bool isOurIngress = queue["kind"].text() == "ingress" &&
                              (hasInlet(node.files) || filtersOfLink(node).value_or("").contains(kRedirectPreference));
    if (!isForeignRoot && (handle != "ffff:" || isOurIngress)) continue;
    return fmt::format(
        "{} has a {} queueing discipline of somebody else's, which limits.bandwidth would replace; remove one of the "
        "two",
        kLink, quote(queue["kind"].text()));
  }
  return "";
}

/// Puts the queues on a link in a network of their own. Docker Desktop's kernel, for one, has no ifb.
Result<> tryQueues(const System& node, api::BitRate rate) {
  const auto network = TRY(node.kernel.enterEmptyNetwork());
  TRY(runLine(node, fmt::format("ip link add {} up type ifb", kLink)));
  return addQueues(node, rate);
}

}  // namespace

bool Link::isWanted(const Wanted& wanted) const { return wanted.settings.limits.bandwidth.has_value(); }

void Link::preflight(const api::Limits& changes, api::Preflight& preflight) {
  if (!changes.bandwidth || !preflight.obstacle.empty()) return;
  preflight.obstacle = linkObstacle(node_);
  if (!preflight.obstacle.empty()) return;
  if (const Result<> tried = tryQueues(node_, *changes.bandwidth); !tried) {
    preflight.obstacle =
        fmt::format("limits.bandwidth needs a kernel with ifb, tbf, htb, u32 and mirred ({}); remove it for this node",
                    tried.error().message);
  }
}

Result<> Link::apply(const Wanted& wanted) {
  const std::optional<api::BitRate>& rate = wanted.settings.limits.bandwidth;
  if (!rate || shapedRate(node_, rate) == rate) return {};
  // A change that was killed may have left some of our queues.
  TRY(remove(wanted));
  if (const std::string obstacle = linkObstacle(node_); !obstacle.empty()) {
    return fail(ErrorKind::Failed, "{}", obstacle);
  }
  TRY(files_.write(kShapedMark, ""));
  Result<> added = addQueues(node_, *rate);
  if (!added) std::ignore = removeQueues(node_);
  return added;
}

Result<> Link::remove(const Wanted& /*wanted*/) {
  return files_.exists(kShapedMark) || hasInlet(files_) ? removeQueues(node_) : Result<>();
}

bool Link::readBack(const Wanted& wanted, api::KubeletState& state) {
  const std::optional<api::BitRate>& rate = wanted.settings.limits.bandwidth;
  state.enforced.bandwidth = shapedRate(node_, rate);
  return rate ? state.enforced.bandwidth == rate : !files_.exists(kShapedMark) && !hasInlet(files_);
}

Link::Traffic Link::traffic() const {
  const auto counter = [this](std::string_view name) {
    return toInteger(files_.readWord(fmt::format("/sys/class/net/{}/statistics/{}", kLink, name))).value_or(0);
  };
  return {node_.kernel.now(), counter("rx_bytes"), counter("tx_bytes")};
}

void Link::beginSample(const api::KubeletSettings& settings, api::Sample& sample) {
  sample.limits.bandwidth = shapedRate(node_, settings.limits.bandwidth);
  atStartOfSample_ = traffic();
}

/// Of the busier direction.
void Link::endSample(api::Sample& sample) {
  const Traffic now = traffic();
  const std::int64_t microseconds =
      std::max<std::int64_t>((now.at - atStartOfSample_.at) / std::chrono::microseconds(1), 1);
  const std::int64_t bytes = std::max(now.received - atStartOfSample_.received, now.sent - atStartOfSample_.sent);
  sample.used.bandwidth = api::BitRate{bytes * 8'000'000 / microseconds};
}

}  // namespace nodefit::agent
