#pragma once

#include <optional>
#include <string>

#include "nodefit/api/binding.h"

namespace nodefit::api {

/// A size, with how hard it is insisted on.
struct Goal {
  Size size;
  ShrinkPolicy shrinkPolicy = ShrinkPolicy::Safe;

  bool operator==(const Goal&) const = default;
};

/// A size that could starve its node. It is recorded before the node is given less, and until the node has answered.
struct Trial {
  Goal goal;
  Limits before;  ///< What the lowered limits were.
  bool kubeletWasHealthy = false;

  bool operator==(const Trial&) const = default;
};

struct Failure {
  Goal goal;
  Condition cause;

  /// A failure that is held off for long is of the size itself, with or without Force.
  [[nodiscard]] bool isOf(const Goal& other) const {
    return meaningOf(cause.reason).holdOff > HoldOff::Seconds ? goal.size == other.size : goal == other;
  }
  bool operator==(const Failure&) const = default;
};

/// What nodefit keeps in a node's container, where the engine alone can read it. It outlives every process, and the
/// management cluster too.
struct Record {
  Originals originals;
  std::string binding;     ///< The name of the node's. Empty in a record of the first two releases.
  std::string bindingUid;  ///< Of the one that wrote this. Any other finds a size that it knows nothing of.
  std::optional<Trial> trial;
  std::optional<Failure> failure;  ///< A size that starved the node, and is not tried again.
  /// The text of those that the node ran with, from before we restart it until it has arrived.
  std::optional<std::string> settingsBeforeRestart;
  std::optional<WallTime> notReadySince;  ///< Of a Node that was not Ready when we first changed it.

  [[nodiscard]] bool empty() const { return originals.empty() && !trial && !failure; }
  bool operator==(const Record&) const = default;
};

Json encodeRecord(const Record& record);
/// Reads the format of every release so far.
Result<Record> decodeRecord(const Value& value);

}  // namespace nodefit::api
