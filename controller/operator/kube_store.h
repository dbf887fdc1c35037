#pragma once

#include "nodefit/kube/cache.h"
#include "reconcile/store.h"

namespace nodefit::controller {

/// How the objects of one kind are kept in an API server.
template <class T>
struct Kind {
  kube::Collection collection;
  T (*decode)(const Value&);
  Value (*encode)(const T&);            ///< A new object.
  Value (*encodePart)(const T&, Part);  ///< Its fields by their JSON pointers, as `Client::setFields` takes them.
  bool mayGet = true;                   ///< Otherwise our role allows only a list.
};

/// The objects of one kind in a real cluster.
template <class T>
class KubeStore final : public Store<T> {
 public:
  using Pointer = std::shared_ptr<const T>;
  using Store<T>::create;
  using Store<T>::update;

  KubeStore(kube::Client& client, const Kind<T>& kind, kube::Cache<T>::Listener listener)
      : cache(client, kind.collection, kind.decode, std::move(listener)), client_(client), kind_(kind) {}

  [[nodiscard]] plan::Snapshot<T> all() const override { return cache.all(); }
  [[nodiscard]] Pointer find(const std::string& name) const override { return cache.find(name); }

  Result<Pointer> refresh(const std::string& name) override {
    if (kind_.mayGet) {
      const Result<Value> stored = client_.get(kind_.collection.item(name));
      return failedWith(stored, ErrorKind::NotFound) ? Pointer() : cache.remember(stored);
    }
    Pointer found;
    TRY(client_.list({kind_.collection.path, "metadata.name=" + name}, [&](const Value& stored) -> Result<> {
      found = TRY(cache.remember(stored));
      return {};
    }));
    return found;
  }

  Result<Pointer> create(const T& object, DryRun dryRun) override {
    const kube::Collection home = kind_.collection.homeOf(object.meta.name);
    return takeIn(client_.create(home, kind_.encode(object).json(), queryFor(Part::Content, dryRun)), dryRun);
  }

  Result<Pointer> update(const T& object, Part part, DryRun dryRun) override {
    const api::Meta& meta = object.meta;
    const bool isOfStatus = part == Part::Status || part == Part::Progress;
    const std::string path = kind_.collection.item(meta.name, isOfStatus ? "status" : "");
    const bool isOverAnyVersion = part == Part::Assignment || part == Part::Status;
    const Result<Value> reply =
        client_.setFields(path + queryFor(part, dryRun), {meta.uid, isOverAnyVersion ? "" : meta.resourceVersion},
                          kind_.encodePart(object, part).json());
    if (failedWith(reply, ErrorKind::NotFound)) return fail(ErrorKind::Conflict, "{}", reply.error().message);
    return takeIn(reply, dryRun);
  }

  Result<> remove(const T& object) override {
    const Result<Value> reply = client_.remove(kind_.collection.item(object.meta.name), object.meta.uid);
    if (failedWith(reply, ErrorKind::NotFound)) return {};
    // An object with no finalizer has gone already, and the reply is only a Status.
    if (TRY(reply)["kind"].text() != "Status") TRY(cache.remember(reply));
    return {};
  }

  kube::Cache<T> cache;

 private:
  /// What a user wrote must not lose a field to an older CRD in silence.
  static std::string queryFor(Part part, DryRun dryRun) {
    if (dryRun == DryRun::Yes) return "?fieldValidation=Strict&dryRun=All";
    return std::is_same_v<T, api::Profile> && part == Part::Content ? "?fieldValidation=Strict" : "";
  }

  Result<Pointer> takeIn(const Result<Value>& reply, DryRun dryRun) {
    if (dryRun == DryRun::No) return cache.remember(reply);
    return std::make_shared<const T>(kind_.decode(TRY(reply)));
  }

  kube::Client& client_;
  const Kind<T>& kind_;
};

}  // namespace nodefit::controller
