// A change of policy, or the deletion of a vhost or of something with very many bindings, can touch hundreds of
// thousands of objects. In one command that would hold up Raft for seconds. So the command only notes the change as
// unfinished, and each ContinueChange takes one step of it. Other commands, such as a failover's, get their turn in
// between. The request is answered after the last step.
//
// No state in between may harm a message that the finished change would keep. So the steps wait for an import's last
// part, and the vhost's dead letters wait for the last step (see Forwarder::send).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/catalog/apply/editor.hpp"

namespace warren::server {

// Begins that stage from its first object. Nothing replaces a deletion. A vhost has one unfinished change at a time, so
// a removal that is under way is completed first.
void leave_unfinished(Editor& editor, const std::string& vhost, UnfinishedChange::Stage stage);
void forget_unfinished(Editor& editor, const std::string& vhost);

// Returns true if the exchange or queue is left to lose its bindings in steps, and to go with the last. If the leader
// did not find it large, or the vhost is busy with another change, the caller removes it at once.
bool leave_removal_unfinished(Editor& editor, const std::string& vhost, Resource type, const std::string& name);

// Ends the removal of that exchange or queue, if one is unfinished, so that it cannot take a new one of the same name.
void on_removed(Editor& editor, const std::string& vhost, Resource type, const std::string& name);

// The exchanges or queues that are next to be given their policies, and the name of the first that is left after them.
struct PolicyStep {
  std::vector<std::string> names;
  std::optional<std::string> next;
};
PolicyStep next_step(const Vhost& vhost, const UnfinishedChange& change, std::size_t most);

// Takes all remaining steps on a private copy of the catalog.
void finish_changes(Catalog& copy);

// For a catalog that has just been read from its rows. An object that a change has yet to reach still names its old
// policy, which may have been edited or deleted since. This gives it the settings that it will have after the change,
// so that no queue ever runs with a mixture that nobody asked for. Rows do not hold settings, so none changes.
void anticipate_settings(Editor& editor);

}  // namespace warren::server
