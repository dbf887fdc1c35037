#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "nodefit/api/pod.h"
#include "nodefit/runtime/engine_api.h"

namespace nodefit::runtime {

/// A connected Docker or Podman engine. The two differ in how limits are set, and in how far inspect can be believed.
/// Safe from any thread.
class Engine {
 public:
  static Result<std::shared_ptr<Engine>> connect(std::shared_ptr<http::Client> http);
  virtual ~Engine() = default;

  [[nodiscard]] const EngineApi& api() const { return api_; }
  [[nodiscard]] const api::Host& host() const { return host_; }
  /// Whether a change of limits by somebody else comes as an event. If not, it must be polled for.
  [[nodiscard]] virtual bool announcesUpdates() const = 0;
  /// The nearest to no CPU limit that this container can be given.
  [[nodiscard]] virtual api::MilliCpu cpuCeiling(const Container& container) const = 0;

  /// The limits that are in force.
  [[nodiscard]] Result<api::Limits> enforcedLimits(const Container& container) const;
  [[nodiscard]] Result<api::Usage> usage(const Container& container, const api::Pods& pods) const;
  /// The host's CPUs and swap, as seen from the first running container that is asked about. One that cannot
  /// run a command gives a guess.
  Result<std::shared_ptr<const api::Hardware>> machine(const Container& container);

  /// Sets the limits that are present in `changes`, so that running pods follow. `current` are the enforced limits,
  /// which a refused update is put back to. The engine's refusal is ErrorKind::Failed.
  [[nodiscard]] Result<> resize(const Container& container, const api::Limits& current,
                                const api::Limits& changes) const;

 protected:
  Engine(EngineApi api, api::Host host) : api_(std::move(api)), host_(std::move(host)) {}

 private:
  [[nodiscard]] virtual bool inspectIsTruthful(const Container& container) const = 0;
  [[nodiscard]] virtual Result<> update(const Container& container, const api::Limits& current,
                                        const api::Limits& changes) const = 0;
  [[nodiscard]] Result<> moveChildCpusets(const Container& container, const api::Limits& current,
                                          const api::CpuSet& cpus) const;

  const EngineApi api_;
  const api::Host host_;
  std::mutex mutex_;
  std::shared_ptr<const api::Hardware> machine_;
};

}  // namespace nodefit::runtime
