#include "commands/advice.h"

namespace nodefit::commands {

std::optional<api::Bytes> suggestedReservation(const api::Size& size, const runtime::NodeContainer& node) {
  if (!size.limits.memory || size.reserved.contains(api::kMemory)) return std::nullopt;
  const Result<api::Usage> usage = node.engine->usage(*node.container);
  if (!usage) return std::nullopt;
  // Half as much again, since the daemons grow with each pod, in steps of 64Mi.
  const std::int64_t daemons =
      std::max<std::int64_t>(usage->memory.value - usage->podMemory.value_or(api::Bytes{}).value, 0);
  const std::int64_t step = api::mebibytes(64).value;
  return api::Bytes{((daemons * 3 / 2 / step) + 1) * step};
}

std::string reservationAdvice(const std::string& profile, api::Bytes memory) {
  return fmt::format("profile {} keeps no memory for the node's own daemons; consider `reserved: {{memory: {}}}`",
                     profile, memory.text());
}

}  // namespace nodefit::commands
