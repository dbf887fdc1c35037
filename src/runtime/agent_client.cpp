#include "nodefit/runtime/agent_client.h"

#include <algorithm>
#include <random>

#include "agent_programs.h"

namespace nodefit::runtime {
namespace {

constexpr std::int64_t kKilled = 137;

Result<AgentProgram> agentFor(const Engine& engine) {
  const std::string& architecture = engine.host().architecture;
  const auto found = std::ranges::find(agentPrograms(), architecture, &AgentProgram::architecture);
  if (found != agentPrograms().end()) return *found;
  return fail(ErrorKind::NotFound, "this build of nodefit has no agent for {} nodes", quote(architecture));
}

std::string homeOf(const AgentProgram& agent) { return fmt::format("{}{}", api::kAgentPathPrefix, agent.digest); }

/// Whether the engine may have found no agent to run. It says so in a different way for each engine and runtime.
bool mayBeAbsent(const Result<ExecResult>& run) {
  return run ? run->exitCode != 0 && run->exitCode != kKilled : run.error().kind == ErrorKind::Failed;
}

/// Each visitor has a name of its own, because it removes itself from a node that is not sized.
Result<ExecResult> visit(const EngineApi& api, const Container& container, const AgentProgram& agent,
                         const std::string& request, Duration timeout) {
  const std::string path = fmt::format("{}{}{:08x}", homeOf(agent), api::kTemporaryInfix, std::random_device()());
  const Result<> sent = api.writeFile(container.id, path, agent.bytes, EngineApi::kExecutable);
  if (failedWith(sent, ErrorKind::Invalid) || failedWith(sent, ErrorKind::Denied)) {
    return fail(ErrorKind::NotFound, "its /var/lib cannot be written to ({})", sent.error().message);
  }
  TRY(within("cannot send the agent into the node", sent));
  Result<ExecResult> run = api.exec(container.id, {path, request}, timeout);
  const bool mayBeLeft = !run || run->exitCode != 0 || run->out.empty();
  if (mayBeLeft && !api.readFile(container.id, path).value_or("").empty()) {
    std::ignore = api.writeFile(container.id, path, "");
  }
  return run;
}

Result<ExecResult> runOrVisit(const EngineApi& api, const Container& container, const AgentProgram& agent,
                              const std::string& request, Duration timeout) {
  const std::shared_ptr<AgentPresence>& known = container.agent;
  if (known && known->isAbsent) {
    known->isAbsent = !known->wouldStay;
    return visit(api, container, agent, request, timeout);
  }
  Result<ExecResult> run = api.exec(container.id, {homeOf(agent), request}, timeout);
  return mayBeAbsent(run) ? visit(api, container, agent, request, timeout) : run;
}

}  // namespace

Result<api::AgentReply> runAgent(const Engine& engine, const Container& container, const api::AgentRequest& request,
                                 Duration timeout) {
  const EngineApi& api = engine.api();
  if (container.tool == NodeTool::Talos) return fail(ErrorKind::NotFound, "Talos lets no program into its nodes");
  const AgentProgram agent = TRY(agentFor(engine));
  Result<ExecResult> run = runOrVisit(api, container, agent, api::encodeRequest(request), timeout);
  if (failedWith(run, ErrorKind::NotFound) && !api.inspect(container.id)) {
    return fail(ErrorKind::Conflict, "the container has just been removed");
  }
  const ExecResult result = TRY(std::move(run));
  if (result.exitCode == 0) return api::decodeReply(result.out);
  if (result.exitCode == kKilled) {
    // So it is when the container stops, too.
    const bool stillRuns = TRY(api.inspect(container.id)).pid == container.pid;
    return fail(stillRuns ? ErrorKind::Stuck : ErrorKind::Unavailable, "the agent in {} was killed", container.name);
  }
  return fail(ErrorKind::Unavailable, "cannot run the agent in {}: {}", container.name,
              trim(result.out + result.err).substr(0, 300));
}

Result<> installAgent(const Engine& engine, const std::string& containerId) {
  const AgentProgram agent = TRY(agentFor(engine));
  return engine.api().writeFile(containerId, homeOf(agent), agent.bytes, EngineApi::kExecutable);
}

Result<> blankAgent(const Engine& engine, const Container& container) {
  const Result<AgentProgram> agent = agentFor(engine);
  if (!agent || engine.api().readFile(container.id, homeOf(*agent)).value_or("").empty()) return {};
  return engine.api().writeFile(container.id, homeOf(*agent), "");
}

}  // namespace nodefit::runtime
