#include "nodefit/api/machine.h"

namespace nodefit::api {

std::string KubeletSettings::text() const {
  std::string lines;
  const auto line = [&lines](std::string_view key, const auto& value) { lines += fmt::format("{}={}\n", key, value); };
  if (allocatableCpu) line("allocatable_millicpu", allocatableCpu->value);
  if (cpus) line("pinned_cpus", cpus->text());
  if (memory) {
    line("memory_kib", memory->value / 1024);
    line("swap_kib", swap.value / 1024);
    line("reserved_memory_bytes", reservedMemory.value);
    line("eviction_memory_bytes", evictionMemory.value);
  }
  if (allocatableStorage) line("allocatable_storage_bytes", allocatableStorage->value);
  if (maxPods) line("max_pods", *maxPods);
  if (!swapBehavior.empty()) line("swap_behavior", swapBehavior);
  return lines.empty() ? lines : "format=1\n" + lines;
}

}  // namespace nodefit::api
