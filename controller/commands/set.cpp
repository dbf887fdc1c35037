#include "commands/commands.h"
#include "input/node_files.h"
#include "nodefit/plan/edit/like.h"
#include "output/terminal.h"
#include "session/change_command.h"

namespace nodefit::commands {
namespace {

/// The flags come after the copy, and so win.
Result<plan::Edit> setLike(const api::Size& copy, plan::SetRequest request, const plan::ClusterState& state) {
  const plan::FieldEdits copied = plan::editsToMatch(copy);
  request.edits.insert(request.edits.begin(), copied.begin(), copied.end());
  return plan::set(request, state);
}

}  // namespace

Result<> set(const Options& options, const std::stop_token& stop) {
  const auto& [request, file, nodeName] = options.set;
  std::optional<api::ModelNode> model;
  if (!file.empty()) {
    const std::vector<api::ModelNode> nodes = TRY(within("--like", readModelNodes(file)));
    model = TRY(within("--like " + file, plan::chooseModel(nodes, nodeName)));
  }
  api::Size copy;
  const auto edit = [&](controller::Manager& manager, const plan::ClusterState& state) -> Result<plan::Edit> {
    TRY(requireAnEngine(*manager.inventory));
    if (!model) return plan::set(options.set.request, state);
    const api::Limits limits = plan::limitsLike(*model, smallestHost(*manager.inventory));
    copy = plan::sizeLike(*model, limits, plan::evictionMemoryOf(*model));
    if (!copy.allocatable.empty()) {
      TRY(requirePolicy(manager,
                        "--like: that Node is larger than the host; copy a smaller one, or to advertise its size"));
    }
    plan::Edit withThreshold = TRY(setLike(copy, options.set.request, state));
    if (previewOf(withThreshold, state, manager, options, stop).everyNodeTakesAThreshold()) return withThreshold;
    copy = plan::sizeLike(*model, limits, {});
    return setLike(copy, options.set.request, state);
  };
  const auto describe = [&](const controller::Preview& /*preview*/) {
    plan::FieldEdits given = model ? plan::editsToMatch(copy) : plan::FieldEdits();
    std::erase_if(given, [](const plan::FieldEdit& one) { return one.action != plan::FieldEdit::Action::Give; });
    std::ranges::copy(options.set.request.edits, std::back_inserter(given));
    say(fmt::format("Setting {}.", plan::editsText(given)));
    if (!model) return;
    for (const std::string& note : plan::notesOnCopy(*model, copy)) sayStep(Tone::Waiting, note);
  };
  return runChange({edit, describe}, options, stop);
}

}  // namespace nodefit::commands
