#include "nodefit/api/reason.h"

#include <algorithm>
#include <array>

namespace nodefit::api {
namespace {

constexpr auto kReasonNames = std::to_array<std::string_view>(
    {"Sized", "Superseded", "Progressing", "Suspended", "NoMatchingNodes", "ContainerNotFound", "ContainerNotRunning",
     "ShrinkBlocked", "RuntimeUnavailable", "ClusterUnreachable", "CapacityNotHeld", "KubeletSyncFailed",
     "ManagedElsewhere", "CPUPoolExhausted", "ExceedsHost", "Unsupported", "InvalidSpec"});
static_assert(kReasonNames.size() == std::to_underlying(Reason::InvalidSpec) + 1);

}  // namespace

std::string_view nameOf(Reason reason) { return kReasonNames.at(std::to_underlying(reason)); }

Reason reasonNamed(std::string_view name) {
  const auto* found = std::ranges::find(kReasonNames, name);
  return found == kReasonNames.end() ? Reason::Progressing : static_cast<Reason>(found - kReasonNames.begin());
}

}  // namespace nodefit::api
