#pragma once

#include <functional>
#include <string>

#include "model.h"

namespace nodefit::sim {

/// Thrown through the reconcilers, which hold nothing that a crash would leave behind.
struct Crash : std::exception {};

/// Every call that nodefit makes passes through here. It may fail, lose its answer, kill the process, or be preceded
/// by something else that happens in the cluster.
class Calls {
 public:
  enum class To : std::uint8_t { ApiServer, Engine };

  Calls(Model& model, Dice& dice) : model_(model), dice_(dice) {}

  std::size_t faultOneIn = 0;  ///< 0: never.
  std::function<void()> meanwhile;
  std::function<void()> afterWrite;

  Result<> read(To target) {
    if (faultOneIn > 0 && dice_.oneIn(12)) meanwhile();
    if (target == To::ApiServer && !model_.apiServerAnswers()) {
      model_.now += std::chrono::seconds(10);
      return fail(ErrorKind::Unavailable, "no answer");
    }
    if (!strikes()) return {};
    model_.tell("  a call fails");
    if (target == To::ApiServer && dice_.oneIn(4)) return fail(ErrorKind::Denied, "forbidden");
    return fail(ErrorKind::Unavailable, "injected");
  }

  template <class Effect>
  std::invoke_result_t<Effect> write(To target, const char* action, std::string what, const Effect& effect) {
    TRY(read(target));
    crashPerhaps();
    model_.tell("  " + std::move(what));
    ++model_.writes;
    model_.reached.emplace(action);
    auto result = effect();
    afterWrite();
    crashPerhaps();
    if (!strikes()) return result;
    model_.tell("  its answer is lost");
    return fail(ErrorKind::Unavailable, "lost");
  }

  /// Whether the engine answers this write with a 200, and does nothing.
  bool isIgnored() {
    if (!strikes()) return false;
    model_.tell("  the engine ignores that");
    model_.reached.emplace("fault: a write is ignored");
    return true;
  }
  [[nodiscard]] Duration kubeletDelay() { return strikes() ? std::chrono::seconds(dice_.among({2, 15})) : Duration(); }

 private:
  bool strikes() { return faultOneIn > 0 && dice_.oneIn(faultOneIn); }
  void crashPerhaps() {
    if (strikes() && dice_.oneIn(2)) throw Crash();
  }

  Model& model_;
  Dice& dice_;
};

}  // namespace nodefit::sim
