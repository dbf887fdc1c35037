#pragma once

#include "calls.h"

/// What users, the scheduler and the engine do, as the dice choose.
namespace nodefit::sim {

Machine& addMachine(Model& model, const Machine& kind, const std::string& tier);

/// A cluster with its nodes, and no profile.
void buildCluster(Model& model, Dice& dice);

api::ProfileSpec randomSpec(Dice& dice);

/// Something that can come between any two calls of a reconcile.
void happenMeanwhile(Model& model, Dice& dice);

/// Any of those, or something that a user does between two reconciles.
void happen(Model& model, Dice& dice);

/// `nodefit restore --force`.
void restoreByHand(Model& model, Machine& machine);

/// What a second command does when it finds no API server.
void abandonTrials(Model& model);

}  // namespace nodefit::sim
