#include "launcher.h"

#include "k0s.h"
#include "k3s.h"
#include "systemd.h"

namespace nodefit::agent {

std::unique_ptr<Launcher> makeLauncher(const System& node, api::Launcher kind) {
  switch (kind) {
    case api::Launcher::Systemd: return std::make_unique<Systemd>(node);
    case api::Launcher::K3s: return std::make_unique<K3s>(node);
    case api::Launcher::K0s: return std::make_unique<K0s>(node);
    default: return nullptr;
  }
}

api::KubeletSettings settingsIn(const Root& files, std::string_view file) {
  return api::KubeletSettings::parse(files.read(file));
}

}  // namespace nodefit::agent
