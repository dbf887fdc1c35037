#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <array>
#include <csignal>
#include <thread>

#include "descriptor.h"
#include "linux_kernel.h"

namespace nodefit::agent {

bool LinuxKernel::answersHealthz() {
  constexpr std::string_view kRequest = "GET /healthz HTTP/1.0\r\n\r\n";
  const Descriptor connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 5};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(connection.number(), SOL_SOCKET, option, &patience, sizeof patience);
  }
  const sockaddr_in kubelet{.sin_family = AF_INET, .sin_port = htons(10'248), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (connect(connection.number(), reinterpret_cast<const sockaddr*>(&kubelet), sizeof kubelet) != 0) return false;
  send(connection.number(), kRequest.data(), kRequest.size(), MSG_NOSIGNAL);
  std::array<char, sizeof "HTTP/1.0 200" - 1> start{};
  recv(connection.number(), start.data(), start.size(), MSG_WAITALL);
  return std::string_view(start.data(), start.size()).ends_with(" 200");
}

Result<std::shared_ptr<void>> LinuxKernel::takeTurn(Duration patience) {
  // A folder that every node has, so that a look leaves no lock file.
  auto folder = std::make_shared<Descriptor>(open("/etc", O_RDONLY | O_CLOEXEC));
  // It sleeps in the kernel until the alarm. Agents that polled would pile up in a starved node, and starve it further.
  struct sigaction interrupt{};
  interrupt.sa_handler = [](int /*signal*/) {};
  sigaction(SIGALRM, &interrupt, nullptr);
  alarm(static_cast<unsigned>(patience.count() / 1000));
  const bool isOurs = flock(folder->number(), LOCK_EX) == 0;
  alarm(0);
  if (!isOurs) return fail(ErrorKind::Unavailable, "an earlier change is still under way");
  return folder;
}

void LinuxKernel::sleep(Duration duration) { std::this_thread::sleep_for(duration); }

}  // namespace nodefit::agent
