#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "nodefit/plan/fleet/decision.h"

namespace nodefit::controller {

/// The part of an object that one write replaces. It is written whole: a patch of the difference from a stale copy
/// would mix two sizes.
enum class Part : std::uint8_t {
  // These two are written over any version of the object, since one reconciler alone writes each.
  Assignment,
  Status,
  // These fail with Conflict if the object has changed at all since it was read.
  Finalizers,
  Originals,
  Progress,       ///< A Machine's status. Its next step rests on that, so it must not be written from a stale copy.
  ForAutoscaler,  ///< What the operator keeps in a pool's spec and annotations.
  Content,        ///< What a command writes, such as a profile's spec, labels and annotations.
};

enum class DryRun : std::uint8_t { No, Yes };

/// The objects of one kind in the management cluster. Reads come from a cache, which may lag, but never behind a write
/// of ours that was answered. A write fails with Conflict if its object has gone or been replaced.
template <class T>
class Store {
 public:
  using Pointer = std::shared_ptr<const T>;

  virtual ~Store() = default;

  [[nodiscard]] virtual plan::Snapshot<T> all() const = 0;
  [[nodiscard]] virtual Pointer find(const std::string& name) const = 0;
  /// Reads an object past the cache, and takes it in. Null if there is none.
  virtual Result<Pointer> refresh(const std::string& name) = 0;

  /// Fails with Conflict if the object exists.
  virtual Result<Pointer> create(const T& object, DryRun dryRun) = 0;
  virtual Result<Pointer> update(const T& object, Part part, DryRun dryRun) = 0;
  /// An object that has gone already is no error.
  virtual Result<> remove(const T& object) = 0;

  Result<Pointer> create(const T& object) { return create(object, DryRun::No); }
  Result<Pointer> update(const T& object, Part part) { return update(object, part, DryRun::No); }
  Result<Pointer> setFinalizer(T object, bool present) {
    object.meta.setFinalizer(present);
    return update(object, Part::Finalizers);
  }
};

}  // namespace nodefit::controller
