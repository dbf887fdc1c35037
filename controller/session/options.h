#pragma once

#include <string>
#include <vector>

#include "nodefit/plan/edit/outage.h"
#include "nodefit/plan/edit/scale.h"
#include "operator/operator.h"

namespace nodefit::commands {

struct SetOptions {
  plan::SetRequest request;
  std::string like;      ///< The file of a Node to copy.
  std::string likeNode;  ///< Its name, where the file has several.
};

struct MirrorOptions {
  std::string file;
  plan::FieldEdits totals;
  std::size_t perZone = 1;
  std::size_t mostZones = SIZE_MAX;
  bool kindConfig = false;
  int kubernetesMinor = 34;  ///< Of the cluster that kind is to make. The gate for 1.34 does no harm up to 1.36.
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
  MirrorOptions mirror;
  plan::ScaleRequest scale;
  plan::OutageRequest outage;
};

}  // namespace nodefit::commands
