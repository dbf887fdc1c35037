#include "kubelet_view.h"

#include "pods_cgroup.h"

namespace nodefit::agent {

Result<> KubeletView::apply(const Wanted& wanted) {
  if (wanted.moment != Wanted::Moment::KubeletKeepsRunning) return {};
  TRY(launcher_.showSizeLive(wanted.settings));
  return sizePodsCgroup(node_, wanted.settings);
}

bool KubeletView::readBack(const Wanted& wanted, api::KubeletState& state) {
  readPodsCgroup(files_, state);
  return !wanted.settings.memory || launcher_.showsMemory(*wanted.settings.memory);
}

}  // namespace nodefit::agent
