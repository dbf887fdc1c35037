#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "command_line.h"

namespace {

/// The first SIGTERM or SIGINT asks for a clean stop, and a second ends the process. Call before any thread starts.
std::stop_token stopOnSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  const std::stop_source source;
  std::thread([signals, source] {
    int number = 0;
    sigwait(&signals, &number);
    source.request_stop();
    sigwait(&signals, &number);
    std::_Exit(EXIT_FAILURE);
  }).detach();
  return source.get_token();
}

}  // namespace

int main(int argc, char** argv) {
  using namespace nodefit;
  const auto invocation = parseCommandLine(argc, argv);
  if (!invocation) return invocation.error();
  log::configure(invocation->logLevel, invocation->logFormat);
  const Result<> outcome = invocation->command(invocation->options, stopOnSignal());
  if (outcome) return EXIT_SUCCESS;
  if (invocation->command == commands::run) {
    log::error(outcome.error().message);
  } else {
    std::fputs(fmt::format("error: {}\n", outcome.error().message).c_str(), stderr);
  }
  return EXIT_FAILURE;
}
