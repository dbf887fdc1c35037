#pragma once

#include "field.h"

namespace nodefit::api {

inline constexpr std::string_view kLabelKeyRule =
    "a label key; use letters, digits, '-', '_' and '.', such as example.com/tier";
inline constexpr std::string_view kLabelValueRule = "a label value; use at most 63 letters, digits, '-', '_' and '.'";

/// Checks an object's apiVersion, kind and metadata.
void checkEnvelope(const Field& root, std::string_view kind, bool (*isName)(std::string_view),
                   std::string_view nameRule);

/// Reads each field of a spec by itself. The rules that tie two together are left to `conflictsIn`.
Fields readFields(const Field& spec);

/// Reads the paths under `unset`.
std::set<std::string> readUnset(const Field& list);

}  // namespace nodefit::api
