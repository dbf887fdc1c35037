#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "nodefit/plan/edit/set.h"

/// The flags that give a size.
namespace nodefit::commands {

struct SizeFlag {
  enum class Kind : std::uint8_t { Cpu, Bytes, Rate, Count, Choice, Pinning, Resources, Labels, Taints };

  const char* name;
  const char* field;  ///< Its path in a spec, or the section of a flag that takes a list.
  Kind kind;
  const char* help;  ///< For a choice, it is the choices, with '|' between them.
};

std::span<const SizeFlag> sizeFlags();
/// What stands for its value in `--help`.
std::string placeholderOf(std::string_view name);

/// Takes Docker's spellings as well as Kubernetes's, "none" and "inherit".
Result<plan::FieldEdits> readSizeFlag(std::string_view name, std::string_view typed);

/// A message about a profile's fields, with the flags of `set` in their place.
std::string inTermsOfFlags(std::string message);

}  // namespace nodefit::commands
