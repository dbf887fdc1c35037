#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nodefit/api/profile.h"

namespace nodefit::plan {

/// Says which command made a profile: "set" or "mirror".
inline constexpr const char* kMadeBy = "nodefit.dev/made-by";
inline constexpr std::string_view kOwnManager = "nodefit";

/// What a command does to one object.
struct Change {
  enum class Kind : std::uint8_t { Profile, NodeLabels };

  Kind kind = Kind::Profile;
  std::string name;
  /// A profile's content, or nothing where there is no such profile. Or some labels, each null where it is absent.
  Value before;
  Value after;

  [[nodiscard]] bool storesProfile() const { return kind == Kind::Profile && after; }
  [[nodiscard]] bool deletesProfile() const { return kind == Kind::Profile && !after; }
  /// Whether it changes more than a spelling.
  [[nodiscard]] bool hasEffect() const;
};

/// In the order of writing. It is a command's preview, its dry run, its journal entry and, reversed, its undo.
using ChangeSet = std::vector<Change>;

ChangeSet reversed(const ChangeSet& changes);
/// Both in a row, with one change for each object.
ChangeSet combined(ChangeSet first, const ChangeSet& second);

/// A profile's name, labels, annotations and spec. Nothing for one that is absent or being deleted.
Value contentOf(const api::Profile* profile);
/// The same without our own annotations, as it would stand in Git.
Value portableContentOf(const Value& content);
bool haveSameSpec(const Value& one, const Value& other);

/// Gives a profile this spec, and these labels and annotations in place of those that were last applied to it.
Change changeTo(const api::Profile* stored, const Value& wanted);
Change deletionOf(const std::string& name, const api::Profile* stored);
/// The same change of a profile whose labels or annotations somebody else has changed since.
Change rebased(const Change& change, const api::Profile* present);

/// "set" or "mirror", or "" for any other profile.
std::string makerOf(const api::Profile& profile);
/// The field managers that own a part of the spec, the last to write it last.
std::vector<std::string> writersOf(const api::Profile& profile);
bool wasLastWrittenByUs(const api::Profile& profile);

}  // namespace nodefit::plan
