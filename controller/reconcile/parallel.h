#pragma once

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace nodefit::controller {

/// Calls `visit` with each number below `count`, on at most this many threads, the caller's among them.
void forEachInParallel(std::size_t count, int threads, const auto& visit) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) visit(i);
  };
  std::vector<std::jthread> others;
  while (others.size() + 1 < std::min<std::size_t>(threads, count)) others.emplace_back(work);
  work();
}

}  // namespace nodefit::controller
