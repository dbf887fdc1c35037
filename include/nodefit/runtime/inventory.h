#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "nodefit/api/binding.h"
#include "nodefit/runtime/endpoint.h"
#include "nodefit/runtime/engine.h"

namespace nodefit::runtime {

/// A container, and the engine that it is on.
struct Located {
  std::shared_ptr<Engine> engine;
  std::shared_ptr<const Container> container;
};

/// The node containers of every engine, kept current from the engines' events. Safe from any thread.
class Inventory {
 public:
  /// Told, on an engine's own thread, of a container that changed. With null, anything may have.
  using Listener = std::function<void(const Container*)>;
  struct EngineState {
    std::string name;
    Result<std::shared_ptr<Engine>> engine;
  };

  Inventory(const std::vector<EngineEndpoint>& endpoints, bool matchUnlabeled);
  ~Inventory();

  /// It is told of changes from now on.
  void setListener(Listener listener);
  /// Waits until each engine has been listed, or has failed once.
  void awaitFirstContact(const std::stop_token& stop);
  /// Cancels every call to the engines, running or future.
  void cancel();
  /// The same, and stops listening.
  void close();

  [[nodiscard]] std::vector<EngineState> engines() const;
  /// The one container that is this node. Two candidates are a refusal.
  api::Checked<Located> locate(const api::Node& node);
  /// Spares `locate` the reading of a machine ID that a binding has seen in the same run of the container.
  void trust(const api::BindingStatus& status);
  /// Those that have this node's name, whether or not they are that node.
  [[nodiscard]] std::vector<Located> namedLike(const api::Node& node) const;
  /// By ID or name. Empty if every engine is in reach and none has it.
  [[nodiscard]] api::Checked<std::optional<Located>> find(const std::string& idOrName) const;
  /// The container that these originals are of. Empty only if no engine has it, whatever its labels.
  [[nodiscard]] api::Checked<std::optional<Located>> find(const api::Originals& originals) const;
  [[nodiscard]] std::vector<Located> all() const;
  [[nodiscard]] bool hasEngine(const std::string& engineId) const;
  /// The CPUs of the node containers that have a cpuset, by ID.
  [[nodiscard]] std::map<std::string, api::CpuSet> pinnedContainers(const std::string& engineId) const;

 private:
  struct Source;
  using Containers = std::map<std::string, std::shared_ptr<const Container>>;

  void follow(Source& source, const std::stop_token& stop);
  Result<> listen(Source& source);
  void announce(const Container* changed) const;
  void noteFailure(Source& source, const Error& error);
  Result<> listAll(Source& source, const std::shared_ptr<Engine>& engine);
  Result<> onEvent(Source& source, const Engine& engine, const std::string& action, const std::string& id);
  [[nodiscard]] bool isEligible(NodeTool tool) const;
  [[nodiscard]] std::vector<Located> select(const std::function<bool(const Container&)>& wanted) const;
  [[nodiscard]] std::vector<Located> findUnlisted(const std::string& name) const;
  [[nodiscard]] api::Checked<> requireEveryEngine() const;
  Result<std::string> machineIdOf(const Located& candidate, const std::string& expected);

  const bool matchUnlabeled_;
  mutable std::mutex mutex_;
  Listener listener_;
  std::condition_variable_any contacted_;
  std::map<std::string, std::string> machineIds_;
  std::set<std::string> trustedIdentities_;
  std::vector<std::unique_ptr<Source>> sources_;
};

}  // namespace nodefit::runtime
