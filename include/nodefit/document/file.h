#pragma once

#include <cstddef>
#include <string>

#include "nodefit/error/error.h"

namespace nodefit {

inline constexpr std::size_t kMaxFileBytes = std::size_t{4} << 20;

/// Reads a file, pipe or device to its end. Stops, and refuses, past the limit.
Result<std::string> readFile(const std::string& path, std::size_t mostBytes = kMaxFileBytes);

/// The value of an environment variable, or "" when it is unset.
std::string environment(const char* name);

}  // namespace nodefit
