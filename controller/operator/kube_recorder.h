#pragma once

#include <map>
#include <mutex>

#include "nodefit/kube/events.h"
#include "operator/node_metrics.h"
#include "reconcile/environment.h"

namespace nodefit::controller {

/// Sends Events, writes the log, and keeps each node's metrics.
class KubeRecorder final : public Recorder {
 public:
  KubeRecorder(kube::Client& client, const std::string& identity) : events_(client, "nodefit.dev/operator", identity) {}

  void event(const api::Profile& profile, const plan::Event& event) override;
  void concluded(const api::Binding& binding, const plan::Report& report, const plan::Conclusion& conclusion) override;
  void waiting(const std::string& nodeName, std::string_view what) override;
  void forget(const std::string& bindingName) override;
  void poolsAre(const plan::Snapshot<api::Pool>& pools) override;
  void progressed(const api::Machine& machine) override;

  void flush() { events_.flush(); }
  /// What each node's work has been waiting for, if for longer than this.
  [[nodiscard]] StringMap waitsLongerThan(Duration duration) const;

 private:
  kube::EventRecorder events_;
  mutable std::mutex mutex_;
  std::map<std::string, NodeMetrics> metrics_;
  std::set<std::string> pools_;  ///< Those that have series.
  std::map<std::string, std::pair<std::string, Time>> waits_;
};

}  // namespace nodefit::controller
