#pragma once

#include <map>
#include <string>

namespace nodefit::fuzz {

/// Each parser that we wrote, as a function that takes any bytes and says whether the parser kept its promise.
const std::map<std::string, bool (*)(const std::string&)>& parsers();

}  // namespace nodefit::fuzz
