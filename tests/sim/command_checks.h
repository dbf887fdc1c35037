#pragma once

#include "model.h"
#include "nodefit/plan/edit/set.h"

/// Invariant 14: a command changes what it was asked to change, and deletes only what nodefit's last command made.
namespace nodefit::sim {

/// Of the profiles that are not being deleted, by name.
using Specs = std::map<std::string, api::ProfileSpec>;
Specs specsOf(const plan::Snapshot<api::Profile>& profiles);

/// The profiles, and the size that they give each node. A node whose size is refused or suspended is left out.
struct Declared {
  Specs specs;
  std::map<std::string, api::Size> sizes;
};

/// A `set`, and what its user means by it.
struct Wish {
  std::string words;
  plan::SetRequest request;
  std::set<std::string> nodes;
  api::Size given;
  std::set<std::string> totals;  ///< The resources whose total is given or removed.
  bool givesCpuTotal = false;
  bool removesMemory = false;
};

void checkSet(const Model& model, const Wish& wish, const Declared& before, const Declared& after);

/// What one command has changed: each of those profiles before and after it.
struct Step {
  std::set<std::string> names;
  Specs before;
  Specs after;

  static Step between(const Specs& before, const Specs& after);
  [[nodiscard]] Step reversed() const { return {names, after, before}; }
  /// Whether nobody else has changed one of its profiles.
  [[nodiscard]] bool canBeTakenFrom(const Specs& specs) const;
  [[nodiscard]] Specs takenFrom(Specs specs) const;
};

}  // namespace nodefit::sim
