#pragma once

#include <span>

#include "nodefit/plan/decision.h"

namespace nodefit::plan {

struct PinnedRuling {
  Ruling* ruling;
  api::CpuPinning pinning;
};

/// Completes each of these rulings with its CPUs, or with a refusal. The other rulings keep theirs.
void assignCpus(const Fleet& fleet, const Decision& decision, std::span<const PinnedRuling> pinned);

}  // namespace nodefit::plan
