#pragma once

#include <optional>
#include <string>

#include "nodefit/runtime/inventory.h"

namespace nodefit::commands {

/// A `reserved.memory` that would cover the node's own daemons, from what they use now. Empty if the size reserves
/// some already, does not limit memory, or the use cannot be read.
std::optional<api::Bytes> suggestedReservation(const api::Size& size, const runtime::NodeContainer& node);

/// The sentence that offers that figure.
std::string reservationAdvice(const std::string& profile, api::Bytes memory);

}  // namespace nodefit::commands
