#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/host.h"
#include "nodefit/api/kubelet.h"

/// The host as it is, and the machine that the kubelet is shown in its place.
namespace nodefit::agent {

/// From files that we never cover.
api::Hardware describeMachine(const Root& files);
std::string hostMeminfo(const Root& files);
/// The memory that a kubelet sees under these settings.
api::Bytes memoryUnder(const Root& files, const api::KubeletSettings& settings);
/// How many CPUs a kubelet will count, once it is shown the node's own.
std::size_t countedCpus(const Root& files);

/// Writes the node's meminfo. One that is there is written in place, because it may be mounted.
Result<> writeMeminfo(Root& files, const std::string& file, const api::KubeletSettings& settings);
/// Covers /proc/meminfo for all who share this process's mounts.
Result<> showMemory(const System& node, const api::KubeletSettings& settings);
/// Changes what a kubelet with mounts of its own is shown.
Result<> updateShownMemory(Root& files, const api::KubeletSettings& settings);
/// The kubelet pins pods to the CPUs that it sees, so it is shown exactly the node's own.
Result<> showCpus(const System& node);

bool isCovered(const Root& files, const std::string& file);
Result<> uncover(const System& node, const std::string& file);
/// Takes away both covers.
Result<> showHost(const System& node);

/// A user namespace may mount "proc" or "sysfs" only while one with nothing over it is left somewhere in the node.
Result<> keepWhole(const System& node, const std::string& type);
Result<> dropWholeCopies(const System& node);

}  // namespace nodefit::agent
