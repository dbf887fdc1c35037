#pragma once

#include "change/preview.h"

namespace nodefit::commands {

/// What else changes with a command, and its own warnings.
void sayNotes(const plan::Edit& edit);
/// Each node before and after, with every note, warning and refusal.
void sayPreview(const controller::Preview& preview);
void sayPreviewAsJson(const controller::Preview& preview);
void sayWarnings(const controller::Preview& preview);

/// The workers that a command is about to add and to remove.
void sayWorkerChanges(const controller::Preview& preview);

/// Such as "cpu 50m, memory 1.6Gi".
std::string roomText(const api::ResourceList& room);
std::string reservationAdvice(const std::string& profile, api::Bytes memory);

}  // namespace nodefit::commands
