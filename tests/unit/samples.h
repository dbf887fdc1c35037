#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <string>

#include "nodefit/api/binding.h"
#include "nodefit/document/yaml.h"

namespace nodefit::test {

using testing::HasSubstr;

/// Properties are seeded, so that a run can be repeated. Set RC_PARAMS to try other cases.
inline const int kSeeded = setenv("RC_PARAMS", "seed=1 max_success=200", 0);  // NOLINT(concurrency-mt-unsafe)

inline Value yaml(const std::string& text) { return parseYaml(text, "test").value().front().root; }
inline api::Quantity quantity(std::string_view text) { return api::Quantity::parse(text).value(); }
inline api::CpuSet cpus(std::string_view text) { return api::CpuSet::parse(text).value(); }

/// A profile from the inside of its spec's braces. It selects every node unless that says otherwise.
inline api::Profile profile(const std::string& name, const std::string& spec) {
  return api::decodeProfile(
      yaml(fmt::format("{{apiVersion: nodefit.dev/v1alpha1, kind: NodeResourceProfile, metadata: {{name: {}}}, spec: "
                       "{{<<: {{nodeSelector: {{}}}}, {}}}}}",
                       name, spec)));
}

inline api::Size sizeOf(const std::string& spec) { return api::settingsOf(profile("p", spec).spec.fields).size; }

}  // namespace nodefit::test
