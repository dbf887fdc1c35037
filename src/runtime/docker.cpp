#include <nlohmann/json.hpp>

#include "engines.h"

namespace nodefit::runtime {
namespace {

class Docker final : public Engine {
 public:
  Docker(EngineApi api, api::Host host) : Engine(std::move(api), std::move(host)) {}

  [[nodiscard]] bool announcesUpdates() const override { return true; }

  /// NanoCpus can never be cleared, nor replaced by a quota.
  [[nodiscard]] api::MilliCpu cpuCeiling(const Container& container) const override {
    return container.nanoCpus > 0 ? api::wholeCpus(host().cpuCount) : api::MilliCpu::unlimited();
  }

 private:
  /// With both stored, the later update is in force, and the quota after a restart.
  [[nodiscard]] bool inspectIsTruthful(const Container& container) const override {
    return container.nanoCpus <= 0 || container.cpuQuota == 0;
  }

  [[nodiscard]] Result<> update(const Container& container, const api::Limits& /*current*/,
                                const api::Limits& changes) const override {
    Json body = Json::object();
    if (changes.cpu && container.nanoCpus > 0) {
      body["NanoCpus"] = std::min(*changes.cpu, cpuCeiling(container)).value * 1'000'000;
    } else if (changes.cpu) {
      // A stored period would forbid `docker update --cpus` for good, so it is sent only when it must be.
      const auto [quota, period] = quotaAndPeriod(*changes.cpu, container);
      body["CpuQuota"] = quota;
      if (period > 0) body["CpuPeriod"] = period;
    }
    if (changes.memory && changes.swap) {
      std::tie(body["Memory"], body["MemorySwap"]) = memoryAndTotal(*changes.memory, *changes.swap);
    }
    if (changes.pids) body["PidsLimit"] = changes.pids->isUnlimited() ? -1 : changes.pids->value;
    if (changes.cpus) body["CpusetCpus"] = changes.cpus->text();
    TRY(api().post(api().versioned("/containers/" + http::escape(container.id) + "/update"), body));
    return {};
  }

  /// Docker cannot clear either limit, so no limit is a huge one. On v2 swap is the difference, which must be huge too.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> memoryAndTotal(api::Bytes memory, api::Bytes swap) const {
    constexpr std::int64_t kUnlimitedOnV1 = 0x7ffffffffffff000;
    const bool v1 = host().cgroupVersion == 1;
    const std::int64_t hugeTotal = v1 ? kUnlimitedOnV1 : std::int64_t{1} << 62;
    if (memory.isUnlimited()) return {v1 ? kUnlimitedOnV1 : std::int64_t{1} << 61, hugeTotal};
    return {memory.value, swap.isUnlimited() ? hugeTotal : memory.value + swap.value};
  }
};

std::string goNameOf(const std::string& processor) {
  if (processor == "x86_64") return "amd64";
  return processor == "aarch64" ? "arm64" : processor;
}

}  // namespace

Result<> decodeHostConfig(const Value& config, Container& container) {
  container.privileged = config["Privileged"].isTrue();
  container.nanoCpus = config["NanoCpus"].integer();
  container.cpuQuota = config["CpuQuota"].integer();
  container.cpuPeriod = config["CpuPeriod"].integer();
  container.cpuShares = config["CpuShares"].integer();
  container.blockIoWeight = config["BlkioWeight"].integer();
  for (const char* key : {"BlkioWeightDevice", "BlkioDeviceReadBps", "BlkioDeviceWriteBps", "BlkioDeviceReadIOps",
                          "BlkioDeviceWriteIOps"}) {
    container.hasBlockIoPerDevice |= !config[key].items().empty();
  }
  container.memoryReservation = {std::max<std::int64_t>(config["MemoryReservation"].integer(), 0)};
  api::Limits& limits = container.limits;
  limits.cpu = container.nanoCpus > 0 ? cpuOfQuota(container.nanoCpus / 10'000, kDefaultCpuPeriod)
                                      : cpuOfQuota(container.cpuQuota, container.cpuPeriod);
  limits.memory = api::bytesOrUnlimited(config["Memory"].integer());
  limits.swap = swapOf(*limits.memory, api::bytesOrUnlimited(config["MemorySwap"].integer()));
  const std::int64_t pids = config["PidsLimit"].integer();
  limits.pids = pids > 0 ? api::Processes{pids} : api::Processes::unlimited();
  limits.cpus = TRY(api::CpuSet::parse(config["CpusetCpus"].text()));
  return {};
}

void replaceLimits(Json& hostConfig, const api::Limits& limits, const api::Host& host) {
  for (const char* key : {"NanoCpus", "CpuQuota", "CpuPeriod", "CpusetCpus", "Memory", "MemorySwap", "PidsLimit"}) {
    hostConfig.erase(key);
  }
  if (limits.cpu) hostConfig["CpuQuota"] = quotaAndPeriod(*limits.cpu, {}).first;
  if (limits.cpus) hostConfig["CpusetCpus"] = limits.cpus->text();
  if (limits.memory) hostConfig["Memory"] = limits.memory->value;
  if (limits.memory && !host.missingControllers.contains("swap")) {
    hostConfig["MemorySwap"] = limits.memory->value + limits.swap.value_or(api::Bytes{}).value;
  }
  if (limits.pids) hostConfig["PidsLimit"] = limits.pids->value;
}

Result<std::shared_ptr<Engine>> connectDocker(EngineApi api) {
  const Value info = TRY(api.get(api.versioned("/info")));
  api::Host host{.engineId = info["ID"].text(),
                 .product = "Docker " + info["ServerVersion"].text(),
                 .architecture = goNameOf(info["Architecture"].text()),
                 .cpuCount = static_cast<int>(info["NCPU"].integer()),
                 .memory = {info["MemTotal"].integer()},
                 .cgroupVersion = info["CgroupVersion"].text() == "2" ? 2 : 1,
                 .rootless = std::ranges::count(info["SecurityOptions"].textList(), "name=rootless") > 0};
  const StringMap keys{{"cpu", "CpuCfsQuota"},
                       {"cpuset", "CPUSet"},
                       {"memory", "MemoryLimit"},
                       {"swap", "SwapLimit"},
                       {"pids", "PidsLimit"}};
  for (const auto& [controller, key] : keys) {
    // Without a cgroup driver, updates are accepted and do nothing.
    if (!info[key].isTrue() || info["CgroupDriver"].text() == "none") host.missingControllers.insert(controller);
  }
  if (host.cpuCount <= 0) return fail(ErrorKind::Unavailable, "the engine's reply does not describe a host");
  return std::make_shared<Docker>(std::move(api), std::move(host));
}

}  // namespace nodefit::runtime
