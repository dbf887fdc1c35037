#include <nlohmann/json.hpp>

#include "engines.h"

namespace nodefit::runtime {
namespace {

using PodmanVersion = std::pair<std::int64_t, std::int64_t>;

PodmanVersion podmanVersionOf(const EngineApi& api) {
  const auto [major, rest] = cut(api.podmanVersion(), '.');
  return {toInteger(major).value_or(0), toInteger(cut(rest, '.').first).value_or(0)};
}

/// Updates go through libpod: the Docker-compatible call is missing before 5.1, and resets the restart policy after.
class Podman final : public Engine {
 public:
  Podman(EngineApi api, api::Host host, bool usesSystemd)
      : Engine(std::move(api), std::move(host)), version_(podmanVersionOf(this->api())), usesSystemd_(usesSystemd) {}

  [[nodiscard]] bool announcesUpdates() const override { return version_ >= PodmanVersion{5, 1}; }
  [[nodiscard]] api::MilliCpu cpuCeiling(const Container& /*container*/) const override {
    return api::MilliCpu::unlimited();
  }

 private:
  /// Before 5.1 inspect never shows an update, and from 5.1 it shows those that failed.
  [[nodiscard]] bool inspectIsTruthful(const Container& /*container*/) const override { return false; }

  [[nodiscard]] Result<> update(const Container& container, const api::Limits& current,
                                const api::Limits& changes) const override {
    const auto orMinusOne = [](const auto& amount) { return amount.isUnlimited() ? -1 : amount.value; };
    const bool replacesAll = version_ >= PodmanVersion{5, 1} && version_ < PodmanVersion{5, 4};
    if (replacesAll && container.hasBlockIoPerDevice) {
      // Inspect names such devices by path, and an update takes only their numbers.
      return fail(ErrorKind::Invalid,
                  "Podman {} would drop the block IO settings that {} has for single devices; use Podman 5.4 or later",
                  api().podmanVersion(), container.name);
    }
    // The cgroup lists every CPU for a container that is not pinned, and that must not be stored.
    const api::Limits limits = replacesAll ? changes.orElse({.cpus = container.limits.cpus}).orElse(current) : changes;
    Json body = Json::object();
    if (limits.cpu && !host().missingControllers.contains("cpu")) {
      // crun cannot take a quota off a systemd scope: given -1 it leaves the old one, or before 1.22 sets 1% of a CPU.
      const auto [quota, period] =
          quotaAndPeriod(usesSystemd_ ? std::min(*limits.cpu, kAsGoodAsUnlimited) : *limits.cpu, container);
      const std::int64_t stored = container.cpuPeriod > 0 ? container.cpuPeriod : kDefaultCpuPeriod;
      body["cpu"] = {{"quota", quota}, {"period", period > 0 ? period : stored}};
    }
    if (limits.cpus && !limits.cpus->empty() && !host().missingControllers.contains("cpuset")) {
      body["cpu"]["cpus"] = limits.cpus->text();
    }
    if (limits.memory && limits.swap) {
      const bool bounded = !limits.memory->isUnlimited() && !limits.swap->isUnlimited();
      body["memory"] = {{"limit", orMinusOne(*limits.memory)},
                        {"swap", bounded ? limits.memory->value + limits.swap->value : -1}};
    }
    if (limits.pids) body["pids"]["limit"] = orMinusOne(*limits.pids);
    if (replacesAll) repeatOtherSettings(container, body);
    if (wouldLoseDevices(container)) {
      body["devices"] =
          Json::array({{{"allow", true}, {"type", "a"}, {"major", -1}, {"minor", -1}, {"access", "rwm"}}});
    }
    TRY(api().post(fmt::format("{}/containers/{}/update", kLibpod, http::escape(container.id)), body));
    return {};
  }

  static void repeatOtherSettings(const Container& container, Json& body) {
    if (container.cpuShares > 0) body["cpu"]["shares"] = container.cpuShares;
    if (container.blockIoWeight > 0) body["blockIO"]["weight"] = container.blockIoWeight;
    if (container.memoryReservation.value > 0) body["memory"]["reservation"] = container.memoryReservation.value;
  }

  /// From 5.4 an update enforces the stored device rules, which lack the one that --privileged adds at each start. A
  /// node that was also given a --device would lose the rest, and with /dev/kmsg its kubelet could not start.
  [[nodiscard]] bool wouldLoseDevices(const Container& container) const {
    return version_ >= PodmanVersion{5, 4} && container.privileged && !host().rootless && host().cgroupVersion == 2;
  }

  PodmanVersion version_;
  bool usesSystemd_;
};

}  // namespace

Result<std::shared_ptr<Engine>> connectPodman(EngineApi api) {
  if (podmanVersionOf(api) < PodmanVersion{4, 3}) {
    return fail(ErrorKind::Invalid, "Podman {} cannot change a container's limits; use 4.3 or later",
                quote(api.podmanVersion()));
  }
  const Value info = TRY(api.get(fmt::format("{}/info", kLibpod)));
  const Value machine = info["host"];
  const std::vector<std::string> controllers = machine["cgroupControllers"].textList();
  // Podman has no lasting ID of its own.
  api::Host host{.engineId = fmt::format("podman:{}:{}", machine["hostname"].text(), info["store"]["graphRoot"].text()),
                 .product = "Podman " + api.podmanVersion(),
                 .architecture = machine["arch"].text(),
                 .cpuCount = static_cast<int>(machine["cpus"].integer()),
                 .memory = {machine["memTotal"].integer()},
                 .cgroupVersion = machine["cgroupVersion"].text() == "v2" ? 2 : 1,
                 .rootless = machine["security"]["rootless"].isTrue()};
  for (const std::string name : {"cpu", "cpuset", "memory", "swap", "pids"}) {
    if (std::ranges::count(controllers, name == "swap" ? "memory" : name) == 0) host.missingControllers.insert(name);
  }
  if (host.cpuCount <= 0) return fail(ErrorKind::Unavailable, "the engine's reply does not describe a host");
  return std::make_shared<Podman>(std::move(api), std::move(host), machine["cgroupManager"].text() == "systemd");
}

}  // namespace nodefit::runtime
