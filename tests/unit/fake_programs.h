#pragma once

#include <map>
#include <set>

#include "nodefit/agent/kernel.h"
#include "nodefit/document/value.h"

namespace nodefit::test {

/// Answers `ip` and `tc`, and refuses what they refuse: to add what is there, and to delete what is not.
struct FakeNetwork {
  struct Device {
    std::optional<std::int64_t> bytesASecond;  ///< Of its root queue.
    bool hasIngress = false;
    bool redirects = false;
    std::set<std::string> favouredPorts;

    bool operator==(const Device&) const = default;
  };

  std::map<std::string, Device> devices{{"eth0", {}}};
  bool hasIfb = true;

  Result<std::string> run(const api::Words& command);
};

/// Answers `ctr`.
struct FakeImages {
  struct Image {
    std::string digest;
    bool isPulled = false;
    StringMap labels;
  };

  std::map<std::string, Image> byName;

  Result<std::string> run(const api::Words& command);
};

}  // namespace nodefit::test
