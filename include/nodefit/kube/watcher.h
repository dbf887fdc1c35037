#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "nodefit/kube/client.h"

namespace nodefit::kube {

/// Resource versions of one collection are increasing decimal numbers.
using Version = std::uint64_t;
Version versionOf(const Value& object);

/// What a watch reports, always on one thread.
class WatchSink {
 public:
  virtual ~WatchSink() = default;
  /// A list begins. One that is not followed by `onListEnd` was abandoned.
  virtual void onListStart() = 0;
  virtual void onListItem(const Value& object) = 0;
  virtual void onListEnd(Version version) = 0;
  virtual void onChange(const Value& object, bool deleted) = 0;
  virtual void onFailure(const Error& error) = 0;
};

/// Reports one list, and returns its resource version.
Result<std::string> listInto(WatchSink& sink, Client& client, const Collection& collection,
                             const std::stop_token& stop = {});

/// Lists and then watches a collection until stopped, as client-go's reflector does: it resumes a watch that ends,
/// lists again when its version has expired, and backs off while the server fails.
void keepWatching(Client& client, const Collection& collection, WatchSink& sink, const std::stop_token& stop);

}  // namespace nodefit::kube
