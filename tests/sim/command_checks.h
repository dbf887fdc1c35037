#pragma once

#include "commands/set_request.h"
#include "model.h"

/// Invariant 14: a command changes what it was asked to change, and deletes only what nodefit's last command made.
namespace nodefit::sim {

/// Of the profiles that are not being deleted, by name.
using Specs = std::map<std::string, api::ProfileSpec>;
Specs specsOf(const Model& model);

/// The profiles, and the size that they give each node. A node whose size is refused or suspended is left out.
struct Declared {
  Specs specs;
  std::map<std::string, api::Size> sizes;
};

/// A `set`, and what its user means by it.
struct Wish {
  std::string words;
  commands::SetRequest request;
  std::set<std::string> nodes;
  api::Size given;
  std::set<std::string> totals;  ///< The resources whose total is given or removed.
  bool givesCpuTotal = false;
  bool removesMemory = false;
};

void checkSet(const Model& model, const Wish& wish, const Declared& before, const Declared& after);

/// The profiles that the last command wrote are as it found them, and the others as they were just now.
void checkUndo(const Model& model, const Specs& foundByLast, const std::set<std::string>& writtenByLast,
               const Specs& beforeUndo);

}  // namespace nodefit::sim
