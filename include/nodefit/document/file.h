#pragma once

#include <cstddef>
#include <string>

#include "nodefit/error/error.h"

namespace nodefit {

inline constexpr std::size_t kMaxFileBytes = std::size_t{4} << 20;

/// Reads a file, pipe or device to its end. Stops, and refuses, past kMaxFileBytes.
Result<std::string> readFile(const std::string& path);

/// The value of an environment variable, or "" when it is unset.
std::string environment(const char* name);

}  // namespace nodefit
