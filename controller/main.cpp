#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "cli/command_line.h"
#include "output/advice.h"
#include "session/rescue.h"

namespace {

/// The first SIGTERM or SIGINT asks for a clean stop, and a second ends the process. Call before any thread starts.
std::stop_token stopOnSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::stop_source source;
  std::thread([signals, source]() mutable {
    int number = 0;
    sigwait(&signals, &number);
    source.request_stop();
    sigwait(&signals, &number);
    std::_Exit(EXIT_FAILURE);
  }).detach();
  return source.get_token();
}

/// A report that did not reach its reader is a failure.
int statusAfterOutput(int status) {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  std::fputs("error: cannot write to standard output\n", stderr);
  return EXIT_FAILURE;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace nodefit;
  const auto invocation = parseCommandLine(argc, argv);
  if (!invocation) return statusAfterOutput(invocation.error());
  log::configure(invocation->logLevel, invocation->logFormat);
  commands::adviseFor(invocation->options.target);
  const std::stop_token stop = stopOnSignal();
  const Result<> outcome = invocation->command(invocation->options, stop);
  if (outcome) return statusAfterOutput(EXIT_SUCCESS);
  const bool wasCutOff = stop.stop_requested() && outcome.error().kind == ErrorKind::Cancelled;
  std::string message = wasCutOff ? invocation->ifInterrupted : commands::withTargetFlags(outcome.error().message);
  if (invocation->needsCluster && outcome.error().retryable() && !stop.stop_requested()) {
    if (const std::string advice = commands::rescueAdvice(invocation->options.target, stop); !advice.empty()) {
      message += "\n" + advice;
    }
  }
  if (invocation->command == commands::run) {
    log::error(message);
  } else {
    std::fputs(fmt::format("error: {}\n", message).c_str(), stderr);
  }
  return EXIT_FAILURE;
}
