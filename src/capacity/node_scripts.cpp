#include "node_scripts.h"

#include "embedded/kChangeScript.h"
#include "embedded/kCommonScript.h"
#include "embedded/kInstalledScript.h"
#include "embedded/kK0sScript.h"
#include "embedded/kK3sScript.h"
#include "embedded/kSystemdScript.h"

namespace nodefit::capacity {
namespace {

std::string_view scriptOf(runtime::Launcher launcher) {
  if (launcher == runtime::Launcher::K3s) return kK3sScript;
  return launcher == runtime::Launcher::K0s ? kK0sScript : kSystemdScript;
}

}  // namespace

std::string scriptToInstall(runtime::Launcher launcher) {
  return fmt::format("{}{}{}", kCommonScript, scriptOf(launcher), kInstalledScript);
}

std::string scriptToRun(runtime::Launcher launcher) {
  return fmt::format("{}{}{}", kCommonScript, scriptOf(launcher), kChangeScript);
}

}  // namespace nodefit::capacity
