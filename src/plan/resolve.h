#pragma once

#include <span>

#include "nodefit/plan/decision.h"

namespace nodefit::plan {

/// A node that a profile has won.
struct WonNode {
  std::string name;  ///< Of its binding.
  DesiredBinding* desired;
  const api::Profile* profile;
};

/// Completes each node of a profile with a `total` with its share, or with a refusal.
/// The `awaited` nodes go to their profile once their old binding has gone, so a share is kept for each.
/// The profiles are `ranked`, so a share that counts against a ceiling is known before that is shared out.
void assignShares(const Fleet& fleet, std::span<const api::Profile* const> ranked, std::span<const WonNode> won,
                  std::span<const WonNode> awaited);

/// Completes each node of a profile that pins with its CPUs, or with a refusal. The other bindings keep theirs.
void assignCpus(const Fleet& fleet, const Decision& decision, std::span<const WonNode> won);

}  // namespace nodefit::plan
