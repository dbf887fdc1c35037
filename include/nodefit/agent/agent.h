#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/agent.h"

/// The program that runs inside a node. It answers nodefit's requests, and keeps the node at its size with no operator.
namespace nodefit::agent {

/// Carries out one request. `ownPath` is where the agent was started from. In a node that is not sized, no agent is
/// left afterwards.
Result<api::AgentReply> answer(const System& node, const std::string& ownPath, const api::AgentRequest& request);

/// Whether an agent at this path stands in front of another program, or does a job that the node itself has started.
bool isStartedByNode(std::string_view ownPath);

/// Does that job, and gives the program to become next. No failure of the agent's keeps that program from starting.
/// With no paths in the result, the agent is done.
Program runAsShim(const System& node, const std::string& ownPath, const Words& arguments);

/// One round of the daemon that keeps what is shown in step with what is used.
Result<> refreshOnce(const System& node, api::Launcher kind);

}  // namespace nodefit::agent
