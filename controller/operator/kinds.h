#pragma once

#include "nodefit/api/machine.h"
#include "nodefit/plan/edit/journal.h"
#include "operator/kube_store.h"

/// The kinds of object that nodefit stores.
namespace nodefit::controller {

extern const Kind<api::Profile> kProfileStorage;
extern const Kind<api::Binding> kBindingStorage;
extern const Kind<api::Pool> kPoolStorage;
extern const Kind<api::Machine> kMachineStorage;
extern const Kind<plan::Journal> kJournalStorage;

}  // namespace nodefit::controller
