#pragma once

#include <functional>

#include "calls.h"

namespace nodefit::sim {

/// A watch cache that lags for as long as nobody delivers to it, and takes in the answers to our own writes.
template <class T>
class LaggingCache {
 public:
  using Pointer = std::shared_ptr<const T>;
  using Listener = std::function<void(const std::string& name, const T* before, const T* after)>;

  LaggingCache(const Table<T>& table, Listener listener) : table_(table), listener_(std::move(listener)) {}

  [[nodiscard]] Pointer find(const std::string& name) const {
    return entries_.contains(name) ? entries_.at(name).first : nullptr;
  }
  [[nodiscard]] std::vector<Pointer> all() const {
    std::vector<Pointer> objects;
    for (const auto& [name, entry] : entries_) {
      if (entry.first) objects.push_back(entry.first);
    }
    return objects;
  }

  [[nodiscard]] bool isUpToDate() const { return delivered_ == table_.changes.size(); }

  void list() {
    for (const auto& [name, object] : table_.objects) remember(name);
    delivered_ = table_.changes.size();
  }
  void remember(const std::string& name) { store(name, table_.find(name), table_.changes.size()); }
  void deliver(std::size_t most) {
    for (; most > 0 && delivered_ < table_.changes.size(); --most) {
      const auto& change = table_.changes[delivered_++];
      store(change.name, change.object, delivered_);
    }
  }

 private:
  void store(const std::string& name, const Pointer& object, std::size_t version) {
    auto& [known, knownVersion] = entries_[name];
    if (knownVersion >= version) return;
    knownVersion = version;
    const Pointer before = std::exchange(known, object);
    if (before != object) listener_(name, before.get(), object.get());
  }

  const Table<T>& table_;
  Listener listener_;
  std::map<std::string, std::pair<Pointer, std::size_t>> entries_;
  std::size_t delivered_ = 0;
};

// What the API server does with each kind. `tellOf` is a write's line in the story, and `noteStored` checks it.
void copyPart(api::Profile& stored, const api::Profile& written, controller::Part part);
void copyPart(api::Binding& stored, const api::Binding& written, controller::Part part);
void copyPart(plan::Journal& stored, const plan::Journal& written, controller::Part part);
void copyPart(api::Pool& stored, const api::Pool& written, controller::Part part);
void copyPart(api::Machine& stored, const api::Machine& written, controller::Part part);
std::string tellOf(const api::Pool& pool, controller::Part part);
std::string tellOf(const api::Machine& machine, controller::Part part);
void noteStored(Model& model, const api::Pool& pool, controller::Part part);
void noteStored(Model& model, const api::Machine& machine, controller::Part part);
std::string tellOf(const api::Profile& profile, controller::Part part);
std::string tellOf(const api::Binding& binding, controller::Part part);
std::string tellOf(const plan::Journal& journal, controller::Part part);
void noteStored(Model& model, const api::Profile& profile, controller::Part part);
void noteStored(Model& model, const api::Binding& binding, controller::Part part);
inline void noteStored(Model& /*model*/, const plan::Journal& /*journal*/, controller::Part /*part*/) {}

/// One process's view of the model's objects of one kind.
template <class T>
class ModelStore final : public controller::Store<T> {
 public:
  using Pointer = std::shared_ptr<const T>;
  using Part = controller::Part;
  using DryRun = controller::DryRun;
  using controller::Store<T>::create;
  using controller::Store<T>::update;

  ModelStore(Model& model, Table<T>& table, Calls& calls, LaggingCache<T>::Listener listener)
      : cache(table, std::move(listener)), model_(model), table_(table), calls_(calls) {}

  [[nodiscard]] plan::Snapshot<T> all() const override { return cache.all(); }
  [[nodiscard]] Pointer find(const std::string& name) const override { return cache.find(name); }

  Result<Pointer> refresh(const std::string& name) override {
    TRY(calls_.read(Calls::To::ApiServer));
    if (table_.find(name)) cache.remember(name);
    return table_.find(name);
  }

  Result<Pointer> create(const T& object, DryRun dryRun) override {
    return write(object, "action: create an object", "created, " + tellOf(object, Part::Content), dryRun,
                 [&](const Pointer& stored) -> Result<T> {
                   if (stored) return fail(ErrorKind::Conflict, "it exists");
                   T fresh{.meta = {object.meta.name, fmt::format("object-{}", ++model_.serial)}};
                   fresh.meta.setFinalizer(std::is_same_v<T, api::Binding> || std::is_same_v<T, api::Machine>);
                   copyPart(fresh, object, Part::Content);
                   fresh.meta.generation = 1;
                   if (dryRun == DryRun::No) noteStored(model_, fresh, Part::Content);
                   return fresh;
                 });
  }

  Result<Pointer> update(const T& object, Part part, DryRun dryRun) override {
    const bool isOfFinalizer = part == Part::Finalizers;
    const std::string what =
        isOfFinalizer ? fmt::format("finalizer {}", object.meta.hasFinalizer()) : tellOf(object, part);
    return write(object, "action: update an object", what, dryRun, [&](const Pointer& stored) -> Result<T> {
      const bool isOverAnyVersion = part == Part::Assignment || part == Part::Status;
      const bool isSame = stored && stored->meta.uid == object.meta.uid &&
                          (isOverAnyVersion || stored->meta.resourceVersion == object.meta.resourceVersion);
      if (!isSame) return fail(ErrorKind::Conflict, "it has changed");
      T next = *stored;
      if (isOfFinalizer) {
        next.meta.finalizers = object.meta.finalizers;
        return next;
      }
      copyPart(next, object, part);
      if (dryRun == DryRun::No) noteStored(model_, next, part);
      return next;
    });
  }

  Result<> remove(const T& object) override {
    const auto removed =
        write(object, "action: delete an object", "deleted", DryRun::No, [&](const Pointer& stored) -> Result<T> {
          if (!stored) return fail(ErrorKind::NotFound, "it has gone");
          if (stored->meta.uid != object.meta.uid) return fail(ErrorKind::Conflict, "it has been replaced");
          T going = *stored;
          going.meta.generation += std::exchange(going.meta.deletedAt, WallTime()) ? 0 : 1;
          return going;
        });
    if (!failedWith(removed, ErrorKind::NotFound)) TRY(removed);
    return {};
  }

  LaggingCache<T> cache;

 private:
  /// `next` turns what is stored at that moment into what is to be.
  Result<Pointer> write(const T& object, const char* action, const std::string& what, DryRun dryRun, const auto& next) {
    const std::string& name = object.meta.name;
    if (dryRun == DryRun::Yes) {
      TRY(calls_.read(Calls::To::ApiServer));
      return std::make_shared<const T>(TRY(next(table_.find(name))));
    }
    const auto store = [&]() -> Result<Pointer> { return save(table_, TRY(next(table_.find(name)))); };
    Pointer written = TRY(calls_.write(Calls::To::ApiServer, action, name + ": " + what, store));
    cache.remember(name);
    return written;
  }

  Model& model_;
  Table<T>& table_;
  Calls& calls_;
};

}  // namespace nodefit::sim
