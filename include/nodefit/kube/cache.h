#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "nodefit/kube/watcher.h"

namespace nodefit::kube {

/// A live copy of a collection, decoded into immutable values of T and keyed by name. Safe from any thread.
/// The replies to our own writes can be fed in, so that the next read never sees what those replaced.
template <class T>
class Cache final : private WatchSink {
 public:
  using Pointer = std::shared_ptr<const T>;
  using Decoder = T (*)(const Value&);
  /// Told of each change, with no lock held. Either side may be null; both are null when a list has completed.
  using Listener = std::function<void(const Pointer& before, const Pointer& after)>;

  Cache(Client& client, Collection collection, Decoder decode, Listener listener)
      : client_(client), collection_(std::move(collection)), decode_(decode), listener_(std::move(listener)) {}

  void start() {
    if (thread_.joinable()) return;
    thread_ = std::jthread([this](const std::stop_token& stop) { keepWatching(client_, collection_, *this, stop); });
  }
  void stop() { thread_ = {}; }
  /// In place of `start`, for a reader that probes once.
  Result<> readOnce() {
    TRY(listInto(*this, client_, collection_));
    return {};
  }

  /// Succeeds once a list has been read. Until then the error is the last failure, or Cancelled if none has come.
  [[nodiscard]] Result<> synced() const {
    const std::scoped_lock lock(mutex_);
    return synced_;
  }

  [[nodiscard]] Pointer find(std::string_view name) const {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : found->second.object;
  }

  [[nodiscard]] std::vector<Pointer> all() const {
    const std::scoped_lock lock(mutex_);
    std::vector<Pointer> objects;
    objects.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) {
      if (entry.object) objects.push_back(entry.object);
    }
    return objects;
  }

  /// Takes in the reply to a write, unless the watch is past it, and returns it decoded.
  Result<Pointer> remember(const Result<Value>& reply) {
    if (!reply) return std::unexpected(reply.error());
    if (versionOf(*reply) == 0) return fail(ErrorKind::Unavailable, "the API server's reply has no resource version");
    const Entry entry = entryOf(*reply);
    std::unique_lock lock(mutex_);
    if (hasGone(*reply)) {
      bury(lock, nameOf(*reply), entry.version);
    } else if (entry.version > watched_) {
      store(lock, nameOf(*reply), entry);
    }
    return entry.object;
  }

 private:
  struct Entry {
    Pointer object;  ///< Null stands for a deletion.
    Version version = 0;
    Clock::time_point seenAt = Clock::now();
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  [[nodiscard]] std::string nameOf(const Value& object) const { return collection_.nameOf(object); }
  [[nodiscard]] Entry entryOf(const Value& object) const {
    return {std::make_shared<const T>(decode_(object)), versionOf(object)};
  }

  static bool hasGone(const Value& object) {
    return object["metadata"]["deletionTimestamp"] && object["metadata"]["finalizers"].items().empty();
  }

  /// The write that takes a last finalizer off deletes its object, but is answered with no new version. The entry
  /// stays, empty, so that a late watch cannot bring the object back. Releases the lock.
  void bury(std::unique_lock<std::mutex>& lock, const std::string& name, Version version) {
    const auto found = entries_.find(name);
    if (found == entries_.end() || !found->second.object || found->second.version > version) return;
    const Pointer before = std::exchange(found->second, {nullptr, version}).object;
    lock.unlock();
    listener_(before, nullptr);
  }

  /// Keeps whichever is newer, and releases the lock.
  void store(std::unique_lock<std::mutex>& lock, const std::string& name, const Entry& entry) {
    const auto found = entries_.find(name);
    const Entry old = found == entries_.end() ? Entry{} : found->second;
    if (old.version > entry.version || (old.version == entry.version && entry.object)) return;
    if (entry.object) {
      entries_[name] = entry;
    } else {
      entries_.erase(name);
    }
    lock.unlock();
    if (old.object || entry.object) listener_(old.object, entry.object);
  }

  void onChange(const Value& object, bool deleted) override {
    const Entry entry = deleted ? Entry{nullptr, versionOf(object)} : entryOf(object);
    std::unique_lock lock(mutex_);
    watched_ = entry.version;
    store(lock, nameOf(object), entry);
  }

  void onListStart() override {
    listed_.clear();
    listStartedAt_ = Clock::now();
  }

  void onListItem(const Value& object) override {
    const std::string name = nameOf(object);
    std::unique_lock lock(mutex_);
    const auto found = entries_.find(name);
    Entry known = found == entries_.end() ? Entry{} : found->second;
    lock.unlock();
    listed_[name] = known.version == versionOf(object) ? std::move(known) : entryOf(object);
  }

  void onListEnd(Version version) override {
    std::vector<std::pair<Pointer, Pointer>> changes;
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& [name, entry] : entries_) {
        if (entry.version > version && entry.seenAt > listStartedAt_) listed_[name] = entry;  // Written meanwhile.
        if (entry.object && !listed_.contains(name)) changes.emplace_back(entry.object, nullptr);
      }
      for (const auto& [name, entry] : listed_) {
        const Pointer& old = entries_[name].object;
        if (old != entry.object) changes.emplace_back(old, entry.object);
      }
      entries_ = std::exchange(listed_, {});
      watched_ = version;
      synced_ = {};
    }
    for (const auto& [before, after] : changes) listener_(before, after);
    listener_(nullptr, nullptr);
  }

  void onFailure(const Error& error) override {
    const std::scoped_lock lock(mutex_);
    if (!synced_) synced_ = std::unexpected(error);
  }

  Client& client_;
  const Collection collection_;
  const Decoder decode_;
  const Listener listener_;

  mutable std::mutex mutex_;
  Entries entries_;
  Version watched_ = 0;
  Result<> synced_ = fail(ErrorKind::Cancelled, "still reading from the API server");

  Entries listed_;  // The watch's thread alone uses these two.
  Clock::time_point listStartedAt_;
  std::jthread thread_;
};

}  // namespace nodefit::kube
