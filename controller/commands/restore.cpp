#include "commands/commands.h"
#include "commands/terminal.h"
#include "operator/node_sizer.h"

namespace nodefit::commands {
namespace {

api::Judged<std::string> restoreContainer(runtime::Inventory& inventory, const std::string& name, bool force) {
  controller::Subject subject{.container = TRY(inventory.find(name))};
  if (!subject.container) {
    return api::refuse(api::Reason::ContainerNotFound, "the engine has no such container; see `docker ps -a`");
  }
  subject.originals = TRY(controller::recallOriginals(*subject.container, nullptr));
  if (subject.originals.empty()) return "nodefit has not changed it";

  const std::string limits = subject.originals.limits.text();
  capacity::RestartSlots slots(1);
  controller::KubeletMemo kubelet;
  controller::NodeSizer sizer(std::move(subject), kubelet,
                              {.record = [](const api::Originals& /*originals*/) { return api::Judged<>(); },
                               .mayWrite = [] { return true; },
                               .takeRestartSlot = [&slots] { return slots.tryTake(""); }});
  TRY(sizer.converge({.shrinkPolicy = force ? api::ShrinkPolicy::Force : api::ShrinkPolicy::Safe}));
  return limits.empty() ? "restored" : "restored to " + limits;
}

}  // namespace

Result<> restore(const Options& options, const std::stop_token& stop) {
  // A container that is named here needs no label: the originals inside it show that it is a node.
  runtime::Inventory inventory(TRY(runtime::resolveEndpoints(options.target.runtimeEndpoints)), /*matchUnlabeled=*/true,
                               [](const runtime::Container* /*container*/) {});
  inventory.awaitFirstContact(stop);
  std::size_t failures = 0;
  for (const std::string& name : options.names) {
    if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted");
    const api::Judged<std::string> outcome = restoreContainer(inventory, name, options.force);
    const bool blocked = !outcome && outcome.error().reason == api::Reason::ShrinkBlocked && !options.force;
    sayStep(
        outcome ? Tone::Good : Tone::Bad,
        fmt::format("{}: {}{}", name, outcome ? *outcome : outcome.error().message, blocked ? " (here: --force)" : ""));
    if (!outcome) ++failures;
  }
  if (failures > 0) return fail(ErrorKind::Failed, "could not restore {}", counted(failures, "container"));
  say("A profile that still selects these nodes will size them again; remove it with `nodefit delete NAME`.");
  return {};
}

}  // namespace nodefit::commands
