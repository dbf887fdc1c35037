#include "change.h"

#include "in_effect.h"
#include "installation.h"
#include "machine.h"
#include "migration.h"
#include "oom_scores.h"
#include "paths.h"
#include "probe.h"

namespace nodefit::agent {
namespace {

class Change {
 public:
  Change(const System& node, Launcher& launcher, const api::ChangeKubelet& request)
      : node_(node),
        launcher_(launcher),
        request_(request),
        wasInterrupted_(node.files.exists(path::kUnfinished)),
        found_(settingsIn(node.files, path::kSettings)) {}

  api::ChangeReport run() {
    if (const Result<> marked = node_.files.write(path::kUnfinished, ""); !marked && !wasInterrupted_) {
      return {.outcome = Outcome::CannotWrite, .cause = marked.error().message};
    }
    if (const Result<> installed = install(node_, launcher_, request_.settings, wasInterrupted_); !installed) {
      return goBack({Outcome::CannotWrite, installed.error().message});
    }
    const Result<> effect = takeEffect(request_.settings, request_.restart);
    const RestartResult restart = request_.restart ? launcher_.restartKubelet() : RestartResult{};
    // With our files gone, a kubelet that does not recover has nothing to go back to.
    if (restart.outcome != Outcome::Changed && !request_.settings.empty()) return goBack(restart);
    rescoreRunningContainers(node_.files, launcher_.runtime().bundles, memoryUnder(node_.files, found_),
                             memoryUnder(node_.files, request_.settings));
    if (const Result<> finished = finish(request_.settings); !finished) {
      return {.outcome = Outcome::CannotWrite, .cause = finished.error().message};
    }
    api::ChangeReport report{.kubelet = probeKubelet(node_, launcher_)};
    if (!effect) report.kubelet.state.mountError = effect.error().message;
    return report;
  }

 private:
  /// The probe reads back what came of it.
  Result<> takeEffect(const api::KubeletSettings& settings, bool restarts) {
    TRY(launcher_.prepareNextStart(settings));
    if (!settings.empty() && !settings.mayRestartNode) TRY(forgetLeaveToRestart());
    const bool startsAnew = restarts && launcher_.howItRestarts() == api::Restart::Alone;
    const Result<> resized = startsAnew ? Result<>() : resizeLive(node_, launcher_, settings);
    const api::KubeletSettings started = startsAnew ? settings : startedSettings(node_.files, launcher_);
    TRY(serveContainers(node_, launcher_, settings, started));
    return resized;
  }

  /// A restore may restart a node that started with that leave, but not once a later size has withdrawn it.
  Result<> forgetLeaveToRestart() {
    api::KubeletSettings started = settingsIn(node_.files, path::kStarted);
    return std::exchange(started.mayRestartNode, false) ? node_.files.write(path::kStarted, started.text())
                                                        : Result<>();
  }

  Result<> finish(const api::KubeletSettings& settings) {
    return settings.empty() ? uninstall(node_, launcher_) : node_.files.remove(path::kUnfinished);
  }

  api::ChangeReport goBack(const RestartResult& failure) {
    // What an interrupted change left is not known to work.
    const api::KubeletSettings previous = wasInterrupted_ ? api::KubeletSettings{} : found_;
    const bool restarts = failure.outcome != Outcome::CannotWrite;
    const bool isBack = install(node_, launcher_, previous, /*wasInterrupted=*/true).has_value();
    if (isBack) std::ignore = takeEffect(previous, restarts);
    if (failure.outcome == Outcome::KubeletBroke) launcher_.restartKubelet();
    // A starved node stays marked as unfinished, and its kubelet is restarted once it has more to run on.
    const bool isUntouched = !restarts && !wasInterrupted_ && settingsIn(node_.files, path::kSettings) == previous;
    if (isBack && failure.outcome != Outcome::KubeletStarved) {
      std::ignore = finish(previous);
    } else if (isUntouched) {
      std::ignore = node_.files.remove(path::kUnfinished);
    }
    return {.outcome = failure.outcome, .cause = failure.lastWords};
  }

  System node_;
  Launcher& launcher_;
  const api::ChangeKubelet& request_;
  bool wasInterrupted_;
  api::KubeletSettings found_;
};

}  // namespace

api::ChangeReport changeKubelet(const System& node, Launcher& launcher, const api::ChangeKubelet& request) {
  return Change(node, launcher, request).run();
}

}  // namespace nodefit::agent
