#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nodefit/api/pool.h"

namespace nodefit::plan {

/// Says which command made an object: "set", "scale" or "mirror".
inline constexpr const char* kMadeBy = "nodefit.dev/made-by";
inline constexpr std::string_view kOwnManager = "nodefit";
inline constexpr const char* kPoolPrefix = "pool/";

/// What a command does to one object.
struct Change {
  enum class Kind : std::uint8_t { Profile, NodeLabels, Pool };

  Kind kind = Kind::Profile;
  std::string name;
  /// A profile's or a pool's content, or nothing where there is none. Or some labels, each null where it is absent.
  Value before;
  Value after;

  [[nodiscard]] bool storesProfile() const { return kind == Kind::Profile && after; }
  [[nodiscard]] bool storesPool() const { return kind == Kind::Pool && after; }
  [[nodiscard]] bool deletesProfile() const { return kind == Kind::Profile && !after; }
  /// The name by which a command means its object: "NAME" for a profile, and "pool/NAME".
  [[nodiscard]] std::string subject() const { return kind == Kind::Pool ? kPoolPrefix + name : name; }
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
/// Without what the operator and Cluster Autoscaler write.
Value contentOf(const api::Pool* pool);
/// The same without our own annotations, as it would stand in Git.
Value portableContentOf(const Value& content);
bool haveSameSpec(const Value& one, const Value& other);

/// Gives a profile this spec, and these labels and annotations in place of those that were last applied to it.
Change changeTo(const api::Profile* stored, const Value& wanted);
Change changeTo(const api::Pool* stored, const Value& wanted);
Change deletionOf(const std::string& name, const api::Profile* stored);
Change deletionOfPool(const std::string& name, const api::Pool* stored);
/// The same change of an object whose labels or annotations somebody else has changed since.
Change rebased(const Change& change, const Value& present);

/// "" unless a command made it from flags.
std::string makerOf(const Value& object);
inline std::string makerOf(const api::Profile& profile) { return makerOf(profile.object); }
/// The field managers that own a part of the spec, the last to write it last.
std::vector<std::string> writersOf(const Value& object);
bool wasLastWrittenByUs(const Value& object);

}  // namespace nodefit::plan
