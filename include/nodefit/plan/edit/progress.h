#pragma once

#include "nodefit/plan/edit/edit.h"

/// Which nodes a command waits for, and how far each has come.
namespace nodefit::plan {

/// Whether a command changes this node's size, is about one of its profiles, or did so before it was interrupted.
bool concerns(const Edit& edit, const ClusterState& state, const std::string& binding, const DesiredBinding& desired);

bool concerns(const Edit& edit, const api::Pool& pool);

/// Whether a refusal for this reason keeps a command from changing anything.
bool stops(StopsFor stopsFor, api::Reason reason);

/// Whether the size that a command has brought about is blocked, and `--force` has yet to be put on it.
bool awaitsForce(const DesiredBinding& expected, const api::Binding& binding);

struct NodeProgress {
  enum class Stage : std::uint8_t {
    Unassigned,  ///< Its binding is still as it was before the command.
    Held,        ///< It waits for other nodes to give up CPUs or their share.
    Assigned,    ///< Its condition is of the command's size.
    Restored,
  };

  Stage stage = Stage::Unassigned;
  api::Condition condition;
};

/// `binding` is null if there is none now. `profilesAreSettled` says that none of its profiles has work under way.
NodeProgress progressOf(const DesiredBinding& expected, const api::Binding* binding, bool profilesAreSettled);

}  // namespace nodefit::plan
