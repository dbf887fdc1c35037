#include "nodefit/kube/lease.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <array>
#include <random>

#include "nodefit/document/text.h"
#include "nodefit/telemetry/log.h"

namespace nodefit::kube {

Lease::Lease(Connection connection, std::string leaseNamespace, std::string name, std::string identity,
             LeaseTimings timings)
    : client_(std::move(connection), timings.renewDeadline / 2),
      leases_{"/apis/coordination.k8s.io/v1/namespaces/" + std::move(leaseNamespace) + "/leases"},
      name_(std::move(name)),
      identity_(std::move(identity)),
      timings_(timings) {}

Result<bool> Lease::tryAcquire() {
  const auto started = Clock::now();
  // A holder renews in one request, and reads only when that fails.
  Result<Value> claimed = held() ? claim() : fail(ErrorKind::Conflict, "not the holder");
  if (!claimed) {
    const Result<Value> current = client_.get(leases_.item(name_));
    if (!current && !failedWith(current, ErrorKind::NotFound)) return std::unexpected(current.error());
    const Value latest = current.value_or(Value());
    if (latest["spec"].json() != record_["spec"].json()) {
      recordSeenAt_ = Clock::now();
      seenRenewed_ = static_cast<bool>(record_);
    }
    record_ = latest;
    const auto expiry = recordSeenAt_ + std::chrono::seconds(record_["spec"]["leaseDurationSeconds"].integer());
    if (!holder().empty() && holder() != identity_ && Clock::now() < expiry) {
      heldUntil_ = Clock::time_point::min();
      return false;
    }
    claimed = claim();
  }
  if (failedWith(claimed, ErrorKind::Conflict)) return held();
  const Value before = std::exchange(record_, TRY(std::move(claimed)));
  const bool wasOurs = before["spec"]["holderIdentity"].text() == identity_;
  if (!wasOurs) takenAtVersion_ = before["metadata"]["resourceVersion"].text();
  heldUntil_ = started + timings_.renewDeadline;
  return true;
}

Result<Value> Lease::claim() {
  const std::string now = formatMicroTime(std::chrono::system_clock::now());
  Json spec{{"holderIdentity", identity_},
            {"leaseDurationSeconds", std::chrono::ceil<std::chrono::seconds>(timings_.duration).count()},
            {"renewTime", now}};
  if (holder() != identity_) {
    spec["acquireTime"] = now;
    spec["leaseTransitions"] = record_ ? record_["spec"]["leaseTransitions"].integer() + 1 : 0;
  }
  if (!record_) return client_.create(leases_, {{"metadata", {{"name", name_}}}, {"spec", spec}});
  return client_.patch(
      leases_.item(name_),
      {{"metadata", {{"resourceVersion", record_["metadata"]["resourceVersion"].text()}}}, {"spec", spec}});
}

Result<> Lease::keep(const std::stop_token& stop, const std::function<bool()>& staysOn) {
  std::string cause = "this process did not run for too long";
  while (sleepFor(timings_.retryPeriod, stop)) {
    const Result<bool> renewed = held() || staysOn() ? tryAcquire() : fail(ErrorKind::Expired, "{}", cause);
    if (!renewed) {
      cause = renewed.error().message;
      log::warn("cannot renew the Lease", {{"error", cause}});
    }
    const bool isTaken = !holder().empty() && holder() != identity_;
    if (isTaken) cause = holder() + " has taken it";
    if (!held() && (isTaken || !staysOn())) {
      return fail(ErrorKind::Conflict, "lost the Lease {}, and so stopped: {}", name_, cause);
    }
  }
  return {};
}

void Lease::release() {
  if (!held()) return;
  heldUntil_ = Clock::time_point::min();
  const Result<Value> released = client_.patch(
      leases_.item(name_), {{"metadata", {{"resourceVersion", record_["metadata"]["resourceVersion"].text()}}},
                            {"spec", {{"holderIdentity", ""}, {"leaseDurationSeconds", 1}}}});
  if (!released) log::warn("cannot release the Lease; it will expire", {{"error", released.error().message}});
}

std::string uniqueIdentity() {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}_{:08x}", host.data(), std::random_device()());
}

}  // namespace nodefit::kube
