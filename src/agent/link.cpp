#include "link.h"

#include <algorithm>

#include "nodefit/document/value.h"

namespace nodefit::agent {
namespace {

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

std::string filtersOfLink(const System& node) {
  return runLine(node, fmt::format("tc filter show dev {} ingress", kLink)).value_or("");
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
      TRY(runLine(node, fmt::format("tc filter add dev {} parent 6e67: {} {} 6443 0xffff flowid 6e67:1", device, family,
                                    port)));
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
  TRY(node.files.write(kShapedMark, ""));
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

Result<> removeQueues(const System& node) {
  if (filtersOfLink(node).contains(kRedirectPreference)) {
    TRY(runLine(node, fmt::format("tc filter del dev {} ingress pref {}", kLink, kRedirectPreference)));
  }
  // It stays if somebody else has come to use it.
  if (filtersOfLink(node).empty()) std::ignore = runLine(node, fmt::format("tc qdisc del dev {} ingress", kLink));
  if (bucketRate(node, kLink)) TRY(runLine(node, fmt::format("tc qdisc del dev {} root", kLink)));
  if (hasInlet(node.files)) TRY(runLine(node, fmt::format("ip link del {}", kInlet)));
  return node.files.remove(kShapedMark);
}

}  // namespace

Result<> shapeLink(const System& node, std::optional<api::BitRate> rate) {
  if (!rate) return node.files.exists(kShapedMark) || hasInlet(node.files) ? removeQueues(node) : Result<>();
  if (shapedRate(node, rate) == rate) return {};
  if (const std::string obstacle = linkObstacle(node); !obstacle.empty()) {
    return fail(ErrorKind::Failed, "{}", obstacle);
  }
  TRY(removeQueues(node));
  Result<> added = addQueues(node, *rate);
  if (!added) std::ignore = removeQueues(node);
  return added;
}

std::optional<api::BitRate> shapedRate(const System& node, std::optional<api::BitRate> wanted) {
  if (!hasInlet(node.files)) return std::nullopt;
  const std::optional<api::BitRate> rate = bucketRate(node, kLink);
  if (!rate || rate != bucketRate(node, kInlet) || !filtersOfLink(node).contains(kInlet)) return std::nullopt;
  // The kernel counts whole bytes.
  return wanted && wanted->value / 8 == rate->value / 8 ? wanted : rate;
}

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
                              (hasInlet(node.files) || filtersOfLink(node).contains(kRedirectPreference));
    if (!isForeignRoot && (handle != "ffff:" || isOurIngress)) continue;
    return fmt::format(
        "{} has a {} queueing discipline of somebody else's, which limits.bandwidth would replace; remove one of the "
        "two",
        kLink, quote(queue["kind"].text()));
  }
  return "";
}

}  // namespace nodefit::agent
