#include "reconcile/engine_restore.h"

#include "reconcile/node_sizer.h"

namespace nodefit::controller {

api::Checked<api::Originals> restoreThroughEngine(std::shared_ptr<NodeContainer> container, bool force,
                                                  Process& process, std::function<void(std::string_view)> sayWaiting) {
  ObservedNode node{.container = std::move(container)};
  plan::NodeHistory history;
  TRY(observeFromOutside(node, {}, history));
  api::Originals originals = node.seen.originals;
  if (originals.empty()) return originals;

  SharedTurns turns(1);
  const auto recordNowhere = [](const api::Originals& /*originals*/) { return api::Checked<>(); };
  NodeSizer sizer(node, history, {"", process, turns, std::move(sayWaiting), recordNowhere});
  const api::ShrinkPolicy policy = force ? api::ShrinkPolicy::Force : api::ShrinkPolicy::Safe;
  TRY(sizer.follow({.purpose = plan::Purpose::Restore, .shrinkPolicy = policy}).result);
  return originals;
}

}  // namespace nodefit::controller
