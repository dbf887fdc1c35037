#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "nodefit/error/error.h"
#include "nodefit/kube/work_queue.h"

namespace nodefit::kube {

using Reconcile = std::function<Result<Requeue>(const std::string& key)>;

/// Workers that feed a queue's keys to a reconcile function, until destroyed. They alone retry, log and count.
class Controller {
 public:
  Controller(std::string name, WorkQueue& queue, int workers, Reconcile reconcile);
  ~Controller();

 private:
  void work(const std::stop_token& stop);
  void process(const std::string& key);
  /// Remembers it, so that an error which repeats is logged once. An empty one says that the key is well again.
  bool isNewError(const std::string& key, const std::string& message);

  const std::string name_;
  WorkQueue& queue_;
  const Reconcile reconcile_;
  std::mutex mutex_;
  int active_ = 0;
  std::map<std::string, std::string> lastErrors_;
  std::vector<std::jthread> workers_;
};

}  // namespace nodefit::kube
