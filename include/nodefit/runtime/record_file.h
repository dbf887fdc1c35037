#pragma once

#include "nodefit/api/record.h"
#include "nodefit/runtime/inventory.h"

namespace nodefit::runtime {

/// A container with no record, or with one that came on another container's volume, has an empty one.
Result<api::Record> loadRecord(const Located& node);
/// The same from the text of the file.
Result<api::Record> recordIn(const std::string& text, const Located& node);
/// Returns the record that the container then has, which is another if the engine ignored the write. An empty record
/// removes the file, and the agent with it.
Result<api::Record> storeRecord(const Located& node, const api::Record& record);

}  // namespace nodefit::runtime
