#include "nodefit/api/volume.h"

namespace nodefit::api {

Volume decodeVolume(const Value& object) {
  const Value spec = object["spec"];
  Volume volume{.name = object["metadata"]["name"].text(),
                .isReleased = object["status"]["phase"].text() == "Released",
                .isHostPath = static_cast<bool>(spec["hostPath"])};
  if (const Value claim = spec["claimRef"]) volume.claim = claim["namespace"].text() + "/" + claim["name"].text();
  // Each provisioner has a label of its own for the node's name.
  for (const Value& term : spec["nodeAffinity"]["required"]["nodeSelectorTerms"].items()) {
    for (const char* list : {"matchExpressions", "matchFields"}) {
      for (const Value& requirement : term[list].items()) {
        const std::vector<std::string> values = requirement["values"].textList();
        if (requirement["operator"].text() == "In") volume.nodes.insert(values.begin(), values.end());
      }
    }
  }
  return volume;
}

}  // namespace nodefit::api
