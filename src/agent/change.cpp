#include "change.h"

#include "enforcer.h"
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
    const Result<StringMap> errors = takeEffect(request_.settings, request_.restart);
    if (!errors) return goBack({Outcome::CannotWrite, errors.error().message});
    const RestartResult restart = request_.restart ? launcher_.restartKubelet() : RestartResult{};
    // With our files gone, a kubelet that does not recover has nothing to go back to.
    if (restart.outcome != Outcome::Changed && !request_.settings.empty()) return goBack(restart);
    rescoreRunningContainers(node_.files, launcher_.runtime().bundles, memoryUnder(node_.files, found_),
                             memoryUnder(node_.files, request_.settings));
    if (const Result<> finished = finish(request_.settings, *errors); !finished) {
      return {.outcome = Outcome::CannotWrite, .cause = finished.error().message};
    }
    api::ChangeReport report{.kubelet = probeKubelet(node_, launcher_)};
    for (auto& [name, error] : report.kubelet.state.drifted) {
      if (errors->contains(name)) error = errors->at(name);
    }
    return report;
  }

 private:
  /// Gives the errors of the enforcers. The probe reads back what came of them.
  Result<StringMap> takeEffect(const api::KubeletSettings& settings, bool restarts) {
    TRY(launcher_.prepareNextStart(settings));
    if (!settings.empty() && !settings.mayRestartNode) TRY(forgetLeaveToRestart());
    if (restarts && launcher_.howItRestarts() == api::Restart::Alone) {
      return enforceAll(node_, launcher_, {settings, settings, Wanted::Moment::KubeletWillRestart});
    }
    return enforceAll(node_, launcher_, {settings, startedSettings(node_.files, launcher_)});
  }

  /// A restore may restart a node that started with that leave, but not once a later size has withdrawn it.
  Result<> forgetLeaveToRestart() {
    api::KubeletSettings started = settingsIn(node_.files, path::kStarted);
    return std::exchange(started.mayRestartNode, false) ? node_.files.write(path::kStarted, started.text())
                                                        : Result<>();
  }

  Result<> finish(const api::KubeletSettings& settings, const StringMap& errors) {
    if (!settings.empty()) return node_.files.remove(path::kUnfinished);
    // What an enforcer could not remove is known only by its files, so those stay for another attempt.
    api::KubeletState state;
    if (!errors.empty()) readBackAll(node_, launcher_, state);
    for (const auto& [name, error] : errors) {
      if (state.drifted.contains(name)) return fail(ErrorKind::Failed, "{}", error);
    }
    return uninstall(node_, launcher_);
  }

  api::ChangeReport goBack(const RestartResult& failure) {
    // What an interrupted change left is not known to work.
    const api::KubeletSettings previous = wasInterrupted_ ? api::KubeletSettings{} : found_;
    const bool restarts = failure.outcome != Outcome::CannotWrite;
    const bool isBack = install(node_, launcher_, previous, /*wasInterrupted=*/true).has_value();
    const StringMap errors = isBack ? takeEffect(previous, restarts).value_or(StringMap()) : StringMap();
    if (failure.outcome == Outcome::KubeletBroke) launcher_.restartKubelet();
    // A starved node stays marked as unfinished, and its kubelet is restarted once it has more to run on.
    const bool isUntouched = !restarts && !wasInterrupted_ && settingsIn(node_.files, path::kSettings) == previous;
    if (isBack && failure.outcome != Outcome::KubeletStarved) {
      std::ignore = finish(previous, errors);
    } else if (isUntouched) {
      std::ignore = node_.files.remove(path::kUnfinished);
    }
    return {.outcome = failure.outcome, .cause = failure.lastError};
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
