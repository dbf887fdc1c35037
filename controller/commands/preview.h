#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "commands/change.h"
#include "commands/one_shot.h"
#include "reconcile/forecast.h"

namespace nodefit::commands {

/// What a change would do to each node, as the operator's own decisions have it.
class Preview {
 public:
  enum class Depth : std::uint8_t { Whole, WarningsOnly };

  Preview(controller::Manager& manager, const Change& change, Depth depth, const std::stop_token& stop);

  void sayAll() const;
  void sayWarnings() const;
  void sayRefusals() const;
  void sayJson() const;
  /// Fails if making the change would.
  [[nodiscard]] Result<> outcome() const;
  /// Fails, with each refusal as `reword` puts it, if a node would not get its size at all.
  [[nodiscard]] Result<> requireNoRefusal(std::string (*reword)(std::string)) const;
  /// Those with a threshold of their own, or with a kubelet that cannot be given one.
  [[nodiscard]] std::set<std::string> nodesThatTakeNoThreshold() const;
  [[nodiscard]] controller::Memories memories() const;

 private:
  struct Row {
    std::string bindingName;
    plan::DesiredBinding desired;
    bool concerned = false;  ///< Whether its profile is changed, or its size with that of another.
    std::optional<api::Host> host;
    controller::Forecast forecast;
    api::ResourceList room;
    std::optional<api::Bytes> reservation;
  };

  void noteFindings(const Row& row);
  void sayNodes() const;
  [[nodiscard]] std::vector<std::string> totals(bool onlyOverHost) const;

  std::vector<Row> rows_;
  std::vector<std::string> warnings_;
  std::vector<std::string> refusals_;
  std::vector<std::string> shortfalls_;  ///< Nodes that would get their size, and not be Ready even so.
};

/// The CPU and memory that are not yet requested on a node with these figures, of those two that the size names.
api::ResourceList roomOn(controller::Cluster& cluster, const std::string& nodeName, const api::NodeResources& figures,
                         const api::Size& size);
/// Such as "cpu 50m, memory 1.6Gi".
std::string roomText(const api::ResourceList& room);

/// A `reserved.memory` that would cover the node's own daemons, from what they use now. Empty if the size reserves
/// some already, does not limit memory, or the use cannot be read.
std::optional<api::Bytes> suggestedReservation(const api::Size& size, controller::NodeContainer& container);
std::string reservationAdvice(const std::string& profile, api::Bytes memory);

}  // namespace nodefit::commands
