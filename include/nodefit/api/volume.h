#pragma once

#include <set>
#include <string>

#include "nodefit/document/value.h"

namespace nodefit::api {

/// The part of a PersistentVolume that says which node has its data.
struct Volume {
  std::string name;
  std::string claim;  ///< "NAMESPACE/NAME". Empty if it has never been claimed, and so has no data.
  bool isReleased = false;
  bool isHostPath = false;      ///< With no affinity, its data is wherever its pod runs.
  std::set<std::string> nodes;  ///< The values that its node affinity asks for.
};

Volume decodeVolume(const Value& object);

}  // namespace nodefit::api
