#pragma once

#include "nodefit/api/agent.h"
#include "nodefit/runtime/engine.h"

namespace nodefit::runtime {

inline constexpr Duration kAgentTimeout = std::chrono::seconds(20);

/// Runs the agent in a container, after sending it there if need be. Fails with NotFound for a node that can have no
/// agent, and with Stuck for one that cannot run it now.
Result<api::AgentReply> runAgent(const Engine& engine, const Container& container, const api::AgentRequest& request,
                                 Duration timeout);

template <class Request>
Result<typename Request::Reply> askAgent(const Engine& engine, const Container& container, const Request& request,
                                         Duration timeout = kAgentTimeout) {
  api::AgentReply reply = TRY(runAgent(engine, container, request, timeout));
  if (auto* expected = std::get_if<typename Request::Reply>(&reply)) return std::move(*expected);
  return fail(ErrorKind::Unavailable, "the agent in {} answered another request", container.name);
}

/// Puts the agent into a container that has a record and can run no command yet.
Result<> installAgent(const Engine& engine, const std::string& containerId);

/// Empties the agent's files in a stopped container, where nothing can be removed.
Result<> blankAgent(const Engine& engine, const Container& container);

}  // namespace nodefit::runtime
