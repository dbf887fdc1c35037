#include <sys/auxv.h>
#include <sys/resource.h>

#include <cstdio>

#include "linux_kernel.h"
#include "nodefit/agent/agent.h"

namespace {

/// A walk keeps a descriptor open for each level of a tree.
void allowManyOpenFiles() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace nodefit;
  agent::Root files("");
  agent::LinuxKernel kernel;
  const agent::System node{files, kernel};
  const api::Words arguments(argv, argv + argc);
  // The first argument is the caller's to choose, and /proc/self/exe changes when the agent is replaced.
  const std::string ownPath =
      files.resolve(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));  // NOLINT(performance-no-int-to-ptr)
  // A program that the agent stands in front of must keep its own limit.
  if (!agent::isStartedByNode(ownPath) || arguments.back() == "arrange-disk") allowManyOpenFiles();
  if (agent::isStartedByNode(ownPath)) agent::LinuxKernel::become(agent::runAsShim(node, ownPath, arguments));

  const Result<api::AgentRequest> request = api::decodeRequest(argc == 2 ? arguments[1] : "");
  const std::string reply =
      api::encodeReply(request ? agent::answer(node, ownPath, *request) : std::unexpected(request.error()));
  return std::puts(reply.c_str()) >= 0 && std::fflush(stdout) == 0 ? 0 : 1;
}
