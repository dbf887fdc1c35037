#pragma once

#include "commands/size_flags.h"
#include "nodefit/api/model_node.h"
#include "operator/manager.h"

/// `nodefit set --like`.
namespace nodefit::commands {

/// What gives a node the capacity, allocatable, pod count and extended resources of another.
struct Likeness {
  SizeEdits edits;
  SizeEdits editsWithoutEviction;  ///< For a node that takes no threshold.
  std::vector<std::string> notes;
  bool needsPolicy = false;
};

/// The Node of this name. With no name, any of them if they are all alike.
Result<api::ModelNode> chooseModel(const std::vector<api::ModelNode>& nodes, const std::string& name);

/// What the host lacks is only advertised.
Likeness likenessOf(const api::ModelNode& model, const api::Host& host);
/// The same for this cluster's engines. Refused where the cluster cannot advertise what is needed.
Result<Likeness> likenessOn(controller::Manager& manager, const api::ModelNode& model);

/// What is copied must fit on every engine.
api::Host smallestHost(const runtime::Inventory& inventory);
/// Fails, with `why` and the fix, unless the cluster has the admission policy.
Result<> requirePolicy(controller::Manager& manager, std::string_view why);

}  // namespace nodefit::commands
