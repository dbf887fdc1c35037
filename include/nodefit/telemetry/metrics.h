#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

namespace prometheus {
class Registry;
}

/// The process's Prometheus metrics. A family is declared as a constant beside the code that feeds it, and appears
/// when first used. Safe from any thread.
namespace nodefit::metrics {

using Labels = std::map<std::string, std::string>;

struct Counter {
  const char* name;
  const char* help;
  void add(const Labels& labels, double amount = 1) const;
  void remove(const Labels& labels) const;
};

struct Gauge {
  const char* name;
  const char* help;
  void set(const Labels& labels, double value) const;
  void remove(const Labels& labels) const;
};

struct DurationHistogram {
  const char* name;
  const char* help;
  void observe(const Labels& labels, std::chrono::duration<double> duration) const;
};

/// Series that are measured for one scrape, and are no part of the process's own. Equal series add up.
class Page {
 public:
  Page();
  void add(const Gauge& gauge, const Labels& labels, double amount);
  void add(const Counter& counter, const Labels& labels, double amount);
  [[nodiscard]] std::string render() const;

 private:
  std::shared_ptr<prometheus::Registry> registry_;
};

/// Every metric, in the text exposition format.
std::string render();

}  // namespace nodefit::metrics
