#pragma once

#include "commands/change.h"
#include "model.h"

namespace nodefit::sim {

/// The model's profiles as a command reads them from the API server.
commands::StoredProfiles documentsOf(const Model& model);

}  // namespace nodefit::sim
