#pragma once

#include "change/transaction.h"
#include "session/options.h"

/// Reaching the cluster and the engines, for a command.
namespace nodefit::commands {

/// Connects, and reads whatever the cluster has now. Every wait ends on a stop.
Result<std::unique_ptr<controller::Manager>> connectToRead(const Options& options, const std::stop_token& stop);

/// Connects for a change, and fills nothing yet. Fails if no engine answers and no operator holds the Lease either.
Result<std::unique_ptr<controller::Manager>> connectToWrite(const Options& options, const std::stop_token& stop);

/// "" if there is no Lease yet. Absent if it is held, or cannot be read.
std::optional<std::string> versionOfFreeLease(kube::Client& client);

/// Fails unless at least one engine answers.
Result<> requireAnEngine(const runtime::Inventory& inventory);

/// What is copied from a Node must fit on every engine.
api::Host smallestHost(const runtime::Inventory& inventory);

/// Fails, with `why` and the fix, unless the cluster has the admission policy.
Result<> requirePolicy(controller::Manager& manager, std::string_view why);

}  // namespace nodefit::commands
