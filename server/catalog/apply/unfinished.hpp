// A change of policy, or the deletion of a vhost, can touch hundreds of thousands of objects. In one command that would
// hold up Raft for seconds. So the command only notes the change as unfinished, and each ContinueChange takes one step
// of it. Other commands, such as a failover's, get their turn in between. The request is answered after the last step.
//
// No state in between may harm a message that the finished change would keep. So the steps wait for an import's last
// part, and the vhost's dead letters wait for the last step (see Forwarder::send).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/catalog/apply/editor.hpp"

namespace warren::server {

// Begins that stage from its first object. Nothing replaces a deletion.
void leave_unfinished(Editor& editor, const std::string& vhost, UnfinishedChange::Stage stage);
void forget_unfinished(Editor& editor, const std::string& vhost);

// The exchanges or queues that are next to be given their policies, and the name of the first that is left after them.
struct PolicyStep {
  std::vector<std::string> names;
  std::optional<std::string> next;
};
PolicyStep next_step(const Vhost& vhost, const UnfinishedChange& change, std::size_t most);

// A queue or an exchange must not inherit the leftovers of an earlier one with its name. This gives the sweep that has
// to come first, if the command declares such a name.
std::optional<SweepBindings> sweep_due_before(const Catalog& catalog, const Command& command);
std::optional<SweepBindings> sweep_due_before(const Catalog& catalog, const Batch& batch);

// Takes all remaining steps on a private copy of the catalog.
void finish_changes(Catalog& copy);

// For a catalog that has just been read from its rows. An object that a change has yet to reach still names its old
// policy, which may have been edited or deleted since. This gives it the settings that it will have after the change,
// so that no queue ever runs with a mixture that nobody asked for. Rows do not hold settings, so none changes.
void anticipate_settings(Editor& editor);

}  // namespace warren::server
