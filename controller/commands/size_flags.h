#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "nodefit/api/profile.h"
#include "nodefit/document/text.h"
#include "nodefit/document/value.h"

/// The flags of `nodefit set`, and what they do to a profile's spec.
namespace nodefit::commands {

struct SizeFlag {
  enum class Kind : std::uint8_t { Cpu, Bytes, Rate, Count, Text, Choice, Resources, Labels, Taints };

  const char* name;
  const char* section;  ///< In the spec.
  const char* field;
  Kind kind;
  const char* help;  ///< For a choice, it is the choices, with '|' between them.
};

std::span<const SizeFlag> sizeFlags();

/// One field of a spec, and its new value. An absent value removes it. A taint's field is its identity.
struct SizeEdit {
  std::string section;
  std::string field;
  Value value;
};
using SizeEdits = std::vector<SizeEdit>;

/// Takes Docker's spellings as well as Kubernetes's, and "none".
Result<SizeEdits> readSizeFlag(const SizeFlag& flag, std::string_view typed);

/// For --total-cpus and --total-memory, outside `set`.
Result<> readTotalFlag(std::string_view name, std::string_view typed, api::Total& total);

/// A message about a profile's fields, with the flags of `set` in their place.
std::string inTermsOfFlags(std::string message);

/// Also drops what the edits replace, such as a limit for a total, and what has lost its meaning.
void applyEdits(Json& spec, const SizeEdits& edits);

/// Such as "limits.cpu 2, limits.memory 4Gi".
std::string editsText(const SizeEdits& edits);

/// Reads kubectl's syntax, such as "tier=a,zone in (b,c),!gpu", as a nodeSelector.
Result<Value> parseSelector(std::string_view text);

}  // namespace nodefit::commands
