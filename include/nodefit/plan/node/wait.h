#pragma once

#include <optional>
#include <string>

#include "nodefit/api/reason.h"
#include "nodefit/document/text.h"
#include "nodefit/time/backoff.h"

namespace nodefit::plan {

struct Now {
  Time steady;
  WallTime wall;
};

/// Ends a reconcile without a fault. A later one goes on, and at the deadline decides without what was waited for.
struct Wait {
  std::string what;              ///< Such as "for the node to restart".
  std::optional<Time> deadline;  ///< Absent where something else has the deadline, such as another node's restart.

  [[nodiscard]] api::Condition condition() const { return {api::Reason::Waiting, "waiting " + what}; }
};

}  // namespace nodefit::plan
