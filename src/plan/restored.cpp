#include "nodefit/plan/restored.h"

namespace nodefit::plan {

std::string faultAfterRestore(const api::KubeletState& kubelet) {
  if (!kubelet.obstacle.empty()) return "";
  if (!kubelet.healthy) return "its kubelet does not run; mend its configuration. It said: " + kubelet.lastWords;
  if (kubelet.started.forKubelet().empty()) return "";
  return "its kubelet keeps its size until the node restarts; stop and start the node with the tool that made it";
}

}  // namespace nodefit::plan
