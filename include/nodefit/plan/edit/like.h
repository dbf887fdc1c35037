#pragma once

#include "nodefit/api/host.h"
#include "nodefit/api/model_node.h"
#include "nodefit/plan/edit/set.h"

/// Copying the size of a Node of another cluster.
namespace nodefit::plan {

/// The Node of this name. With no name, any of them if they are all alike.
Result<api::ModelNode> chooseModel(const std::vector<api::ModelNode>& nodes, const std::string& name);

/// The model's CPU and memory, each only if the host has that much.
api::Limits limitsLike(const api::ModelNode& model, const api::Host& host);

/// The part of a Node's held-back memory that becomes its copy's eviction threshold.
api::Bytes evictionMemoryOf(const api::ModelNode& model);

/// The size with these limits that shows a model's capacity and allocatable. The rest is only advertised.
api::Size sizeLike(const api::ModelNode& model, const api::Limits& limits, api::Bytes eviction);

/// What `set --like` does to give a node that size. The node keeps its limit of what is only advertised.
FieldEdits editsToMatch(const api::Size& size);

/// What is not copied for real.
std::vector<std::string> notesOnCopy(const api::ModelNode& model, const api::Size& size);

}  // namespace nodefit::plan
