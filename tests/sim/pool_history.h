#pragma once

#include "simulation.h"

namespace nodefit::sim {

/// Adds kind's control plane, and this many of its own workers.
void buildKindCluster(Model& model, int workers);

/// Users scale pools, delete workers and claim volumes while calls fail and processes die. Then it all must settle, and
/// leave nothing once it is deleted.
void playPoolHistory(Simulation& simulation);

}  // namespace nodefit::sim
