#pragma once

#include "commands/size_flags.h"
#include "nodefit/api/binding.h"

/// The part of a profile's spec that is a size, as JSON, so that what a user has written keeps its spelling.
namespace nodefit::commands {

/// Without the defaults that the API server fills in.
Json sizeIn(const Value& spec);
/// An orphan has no profile, and so only its binding's size.
Json sizeOfOrphan(api::Assignment assignment);
/// The fields that two sizes agree on.
Json commonPartOf(const Json& one, const Json& other);
/// `withEviction`: memory brings a real machine's eviction threshold, where the size has none.
void editSize(Json& size, SizeEdits edits, bool withEviction);

/// Those of cpu and memory that a spec has a total for.
std::vector<std::string> totalledIn(const Value& spec);
Value shareOf(const api::Limits& limits, std::string_view resource);

}  // namespace nodefit::commands
