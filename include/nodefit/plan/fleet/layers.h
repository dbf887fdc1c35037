#pragma once

#include <memory>
#include <span>
#include <vector>

#include "nodefit/api/binding.h"

/// How the profiles that select a node come to one size.
namespace nodefit::plan {

template <class T>
using Snapshot = std::vector<std::shared_ptr<const T>>;

using Layers = std::vector<const api::Profile*>;

/// The highest priority first, and then by name.
bool outranks(const api::Profile& one, const api::Profile& other);
Layers ranked(const Snapshot<api::Profile>& profiles);

struct Merged {
  /// A node that gets a share of a total has that total's field, and its profile is the source of the limit.
  api::Fields fields;
  StringMap sources;  ///< The profile that gives or unsets each field; "" for one of the orphaned layer.
  Layers read;        ///< Up to the first that does not merge.
  Layers winners;     ///< Those of them that the node takes a field from.

  [[nodiscard]] bool hasShareOf(std::string_view resource) const { return fields.contains(api::path::total(resource)); }
  /// The profile that gives or unsets this field, or its section. Empty if none does.
  [[nodiscard]] std::string sourceOf(std::string_view field) const;
  /// Whether the profiles beneath those that were read are cut off.
  [[nodiscard]] bool isCutOff() const { return !read.empty() && !read.back()->spec.merges(); }
  /// The refusal for a broken rule, which names the profile of each field.
  [[nodiscard]] api::Condition refusalFor(const api::FieldConflict& conflict) const;
};

/// Each field comes from the first of the ranked `layers` that names or unsets it, or else from `orphaned`.
Merged merge(const Layers& layers, const api::Fields& orphaned = {});

/// What a node keeps of this assignment when these of its profiles are deleted under Orphan.
api::Fields orphanedLayer(const api::Assignment& assignment, const std::set<std::string>& leaving = {});

}  // namespace nodefit::plan
