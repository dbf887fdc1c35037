#pragma once

#include "nodefit/kube/cache.h"
#include "reconcile/environment.h"

namespace nodefit::controller {

/// The profiles and bindings of a real cluster.
class KubeStore final : public Store {
 public:
  KubeStore(kube::Client& client, kube::Cache<api::Profile>& profiles, kube::Cache<api::Binding>& bindings)
      : client_(client), profiles_(profiles), bindings_(bindings) {}

  [[nodiscard]] plan::Snapshot<api::Profile> profiles() const override { return profiles_.all(); }
  [[nodiscard]] plan::Snapshot<api::Binding> bindings() const override { return bindings_.all(); }
  [[nodiscard]] BindingPointer binding(const std::string& name) const override { return bindings_.find(name); }
  Result<> refreshBinding(const std::string& name) override;

  Result<> create(const std::string& name, const api::Assignment& assignment) override;
  Result<> assign(const api::Binding& binding, const api::Assignment& assignment) override;
  Result<> remove(const api::Binding& binding) override;
  Result<> writeStatus(const api::Profile& profile, const plan::Summary& summary) override;
  Result<> writeStatus(const api::Binding& binding, const api::BindingStatus& status,
                       const api::Condition& condition) override;
  Result<ProfilePointer> setFinalizer(const api::Profile& profile, bool present) override;
  Result<BindingPointer> setFinalizer(const api::Binding& binding, bool present) override;
  Result<BindingPointer> writeOriginals(const api::Binding& binding,
                                        const std::vector<api::Originals>& originals) override;

 private:
  kube::Client& client_;
  kube::Cache<api::Profile>& profiles_;
  kube::Cache<api::Binding>& bindings_;
};

}  // namespace nodefit::controller
