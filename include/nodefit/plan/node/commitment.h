#pragma once

#include "nodefit/api/node.h"
#include "nodefit/api/pod.h"

/// What a node's pods request, against what it has.
namespace nodefit::plan {

/// Of the memory of a node that advertises more than it has.
struct Commitment {
  api::Bytes requested;
  api::Bytes real;

  /// Then its pods can run out within their requests.
  [[nodiscard]] bool isOver() const { return requested > real; }
  /// Such as "pods request 3Gi of the 1012Mi that it really has".
  [[nodiscard]] std::string text() const;
};

/// Absent for any other node.
std::optional<Commitment> commitmentOf(const api::Size& size, const api::Pods& pods);

/// The CPU and memory that are not yet requested on a Node with these resources, of those two that the size names.
/// Memory that is only advertised is no room.
api::ResourceList roomLeft(const api::Size& size, const api::NodeResources& resources, const api::Pods& pods);

}  // namespace nodefit::plan
