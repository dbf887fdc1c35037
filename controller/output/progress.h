#pragma once

#include <map>

#include "nodefit/api/binding.h"
#include "nodefit/plan/node/commitment.h"
#include "nodefit/time/backoff.h"
#include "output/terminal.h"

namespace nodefit::commands {

/// A wait that is shorter than this is not worth a line.
inline constexpr Duration kNoticeable = std::chrono::seconds(3);

/// A size for a line of progress: its labels and taints are only counted, and what is merely a setting is left out.
std::string briefly(const api::Size& size);

void sayCommitment(const std::string& nodeName, const plan::Commitment& commitment);

/// Prints a line for a subject only when it has something new to say.
class Progress {
 public:
  void update(const std::string& key, Tone tone, const std::string& line);
  /// "NODE: REASON: MESSAGE". Silent on a node that is ready, merely progressing, or waits only briefly, and on a
  /// fault that has not lasted for `patience` yet.
  void update(const api::Binding& binding, Duration patience);

 private:
  std::map<std::string, std::string> said_;
  std::map<std::string, std::pair<std::string, Time>> lasting_;
};

}  // namespace nodefit::commands
