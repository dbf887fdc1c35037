#pragma once

#include <string>
#include <vector>

#include "nodefit/plan/edit/mirror.h"
#include "nodefit/plan/edit/outage.h"
#include "nodefit/plan/edit/scale.h"
#include "operator/operator.h"

namespace nodefit::commands {

struct SetOptions {
  plan::SetRequest request;
  std::string like;      ///< The file of a Node to copy.
  std::string likeNode;  ///< Its name, where the file has several.
};

struct MirrorArguments {
  std::string file;  ///< Empty for the config of a cluster with no worker.
  plan::GroupChoice choice;
  plan::MirrorOptions options;
  bool withPools = false;
  bool kindConfig = false;
  int kubernetesMinor = 35;  ///< Of the cluster that kind is to make.
};

/// All that the command line says.
struct Options {
  controller::Target target;
  controller::OperatorOptions reconcile;
  std::vector<std::string> files;
  bool recursive = false;
  std::vector<std::string> names;
  bool all = false;
  bool force = false;
  bool deleteVolumes = false;
  bool evict = false;
  bool prune = false;
  bool check = false;
  bool dryRun = false;
  bool watch = false;
  int timeoutSeconds = 180;
  std::string output = "table";
  bool installCrds = false;
  std::string metricsAddress = ":8080";
  std::string probeAddress = ":8081";
  SetOptions set;
  MirrorArguments mirror;
  plan::ScaleRequest scale;
  plan::OutageRequest outage;
};

}  // namespace nodefit::commands
