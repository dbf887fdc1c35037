#pragma once

#include <functional>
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

  const std::string name_;
  WorkQueue& queue_;
  const Reconcile reconcile_;
  std::mutex mutex_;
  int active_ = 0;
  std::vector<std::jthread> workers_;
};

}  // namespace nodefit::kube
