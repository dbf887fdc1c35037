#pragma once

#include "model.h"

/// Each check throws a Violation. They are written against the model, and use none of the planner's rules.
namespace nodefit::sim {

/// The operator has all that has happened so far, so none of it excuses anything from here on.
void catchUp(Model& model);

/// No change of ours makes a Node advertise more than its container has. Made before a change, and verified after it.
class AdvertisingCheck {
 public:
  AdvertisingCheck(const Model& model, const Machine& machine)
      : model_(model), machine_(machine), heldBefore_(holds()) {}
  void verify() const;

 private:
  [[nodiscard]] bool holds() const;

  const Model& model_;
  const Machine& machine_;
  bool heldBefore_;
};

/// Originals are stored first; a safe shrink leaves room; without the Lease a limit only rises; and a size that was
/// restored by hand does not come back unless a profile still says so.
void checkResize(const Model& model, Machine& machine, const api::Limits& changes, bool holdsLease,
                 bool grewAfterCheck);

/// A restart fails no pod of a safely sized node.
void checkRestart(const Model& model, const Machine& machine, const api::KubeletChange& change, bool holdsLease);

/// Ready is true only of what is so.
void checkReportedReady(const Model& model, const api::Binding& binding);

/// Invariant 13, for `status --check` and for the word "restored". `fault` is what the command says against that word.
void checkStatusTick(const Model& model, const Machine& machine);
void checkRestoredTick(const Model& model, const Machine& machine, const std::string& fault);

/// No CPU is in two exclusive slices, in the bindings or in the cgroups.
void checkSlices(const Model& model);

/// Once nothing happens any more: each node has its size or its previous one, whole, and says which; its pods fit;
/// and nothing that we can fix is starved.
void checkAtRest(const Model& model);

/// The nodes that a fresh apply sizes are the same here.
void checkSameAs(const Model& model, const Model& fresh);

void checkNothingIsLeft(const Model& model);

}  // namespace nodefit::sim
