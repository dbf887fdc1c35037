#pragma once

#include "change/preview.h"
#include "nodefit/plan/edit/mirror.h"

namespace nodefit::commands {

/// What stands for each group of Nodes, and what is not copied.
void sayMirror(const plan::MirrorRequest& request, const controller::Preview& preview);

/// On standard error, beside a document.
void warnOfWhatIsLeftOut(const plan::NodeGroups& layout);

/// The config of a kind cluster that can advertise, with these workers.
void sayKindConfig(const plan::NodeGroups& layout, int kubernetesMinor);

}  // namespace nodefit::commands
