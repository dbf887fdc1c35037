#include "nodefit/telemetry/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <mutex>

namespace nodefit::metrics {
namespace {

struct Store {
  std::mutex mutex;  // Keeps a series alive between finding it and changing it.
  prometheus::Registry registry;
};

Store& store() {
  static Store instance;
  return instance;
}

template <class Builder, class Declaration>
auto& family(Builder builder, const Declaration& declaration) {
  return builder.Name(declaration.name).Help(declaration.help).Register(store().registry);
}

template <class Family>
void removeSeries(Family& from, const Labels& labels) {
  if (from.Has(labels)) from.Remove(&from.Add(labels));
}

}  // namespace

void Counter::add(const Labels& labels, double amount) const {
  const std::scoped_lock lock(store().mutex);
  family(prometheus::BuildCounter(), *this).Add(labels).Increment(amount);
}

void Counter::remove(const Labels& labels) const {
  const std::scoped_lock lock(store().mutex);
  removeSeries(family(prometheus::BuildCounter(), *this), labels);
}

void Gauge::set(const Labels& labels, double value) const {
  const std::scoped_lock lock(store().mutex);
  family(prometheus::BuildGauge(), *this).Add(labels).Set(value);
}

void Gauge::remove(const Labels& labels) const {
  const std::scoped_lock lock(store().mutex);
  removeSeries(family(prometheus::BuildGauge(), *this), labels);
}

void DurationHistogram::observe(const Labels& labels, std::chrono::duration<double> duration) const {
  static const prometheus::Histogram::BucketBoundaries kBuckets{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                                                0.5,   1,     2.5,  5,     10,   30,  60};
  const std::scoped_lock lock(store().mutex);
  family(prometheus::BuildHistogram(), *this).Add(labels, kBuckets).Observe(duration.count());
}

Page::Page() : registry_(std::make_shared<prometheus::Registry>()) {}

void Page::add(const Gauge& gauge, const Labels& labels, double amount) {
  prometheus::BuildGauge().Name(gauge.name).Help(gauge.help).Register(*registry_).Add(labels).Increment(amount);
}

void Page::add(const Counter& counter, const Labels& labels, double amount) {
  prometheus::BuildCounter().Name(counter.name).Help(counter.help).Register(*registry_).Add(labels).Increment(amount);
}

std::string Page::render() const { return prometheus::TextSerializer().Serialize(registry_->Collect()); }

std::string render() { return prometheus::TextSerializer().Serialize(store().registry.Collect()); }

}  // namespace nodefit::metrics
