#pragma once

#include <string>
#include <string_view>

#include "nodefit/error/error.h"

namespace nodefit {

/// Rewrites what kubectl reads and yaml-cpp does not, keeping each line in its place, and refuses what yaml-cpp would
/// need a gigabyte for.
Result<std::string> prepareForYamlCpp(std::string text, std::string_view source);

}  // namespace nodefit
