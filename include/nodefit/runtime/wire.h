#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "nodefit/error/error.h"

namespace nodefit::runtime {

/// Splits the framed output of an exec into standard output and standard error.
Result<std::pair<std::string, std::string>> splitStreams(std::string_view frames);
/// The same for output that is still coming. `frames` keeps what is left of it.
std::pair<std::string, std::string> takeWholeFrames(std::string_view& frames);

/// A tar archive of one file. The name must be shorter than 100 bytes.
std::string packFile(std::string_view name, std::string_view contents, unsigned mode);
/// The contents of the first regular file in a tar archive, or "" if it has none.
Result<std::string> unpackFile(std::string_view archive);

}  // namespace nodefit::runtime
