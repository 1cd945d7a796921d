// Changes the catalog for the length of one command, keeping its indexes, its rows and the list of changes in step.
// It validates nothing. It runs on the consensus thread under the write lock, or on a private copy.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "server/catalog/apply/decisions.hpp"
#include "server/catalog/catalog.hpp"
#include "server/catalog/changes.hpp"
#include "server/catalog/route_versions.hpp"
#include "server/catalog/tables/rows.hpp"

namespace warren::server {

// The node that proposed a command, and the members that it saw as available. This travels with the command, so that
// every node that applies it decides alike.
struct Proposer {
  NodeId node;
  std::vector<NodeId> available;
  std::uint64_t seed = 0;

  void fields(auto& visit) { visit(node, available, seed); }
};

struct CommandContext {
  Proposer proposer;
  WallTime time;
  Decisions decisions;
  AuditNote note;
  std::uint32_t most_unlinked = UINT32_MAX;  // What is deleted with more bindings leaves them behind: see Bindings.
};

// Gives a scratch copy of the catalog matchers of its own, so that it can route messages.
void make_matchers(Catalog& copy);

class Editor {
 public:
  // Without `rows` nothing is stored. All four outlive the editor.
  Editor(Catalog& catalog, cluster::RowWriter* rows, Changes& changes, const CommandContext& context);
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor();

  Catalog& catalog() { return catalog_; }
  Changes& changes() { return changes_; }
  const ReroutedNames& rerouted() const { return rerouted_; }
  const CommandContext& context() const { return context_; }
  bool stores() const { return rows_ != nullptr; }
  Vhost* vhost(const std::string& name);

  // Who the events name. It is the command's own note, unless the command carries on what another began.
  const AuditNote& note() const { return note_; }
  void act_for(AuditNote note) { note_ = std::move(note); }

  // These use what the leader decided about the command's patterns, from feature level 2. See decisions.hpp.
  Result<Pattern> pattern(std::string_view text);
  bool may_reassign(const Vhost& vhost, const PolicyTarget& target, const Policy* changed) const;
  void assign_policies(Queue& queue,
                       const Vhost& vhost) const;  // Names its policies, and derives its settings from them.
  void assign_policies(Exchange& exchange, const Vhost& vhost) const;

  // Whether pattern() has given one that this node cannot compile.
  bool met_unusable_pattern() const { return met_unusable_pattern_; }

  void save(TableRow row);
  void erase(TableRow row);

  void add_exchange(Vhost& vhost, Exchange exchange);
  void add_binding(Vhost& vhost, const Binding& binding);
  void restore_binding(Vhost& vhost, const Binding& binding);  // From its row, which may be a leftover's.
  void add_queue(Queue queue);
  void replace_queue(Queue queue);  // With new settings or a new placement.
  void put_job(MoveJob job);        // Its queue points to it while it runs.

  // Each takes with it the bindings at either end, and the auto-delete exchanges that are then left without any.
  void remove_exchange(Vhost& vhost, const std::string& name);
  void remove_binding(Vhost& vhost, const Binding& binding);
  void remove_queue(QueueId id);

  // Each removes leftover bindings, and returns how many. The second takes those of one deleted queue or exchange.
  std::size_t sweep(Vhost& vhost, std::size_t most = SIZE_MAX);
  std::size_t sweep_name(Vhost& vhost, Resource type, const std::string& name, std::size_t most);

  // Whether a removal reached so many exchanges that it left some to the sweep, which deletes the auto-delete ones.
  bool left_exchanges_to_sweep() const { return left_exchanges_to_sweep_; }

  // Calls `make` for a notice to the event exchange, if anybody listens there.
  void notify(const auto& make) {
    if (!changes_.takes_notices) return;
    changes_.notices.push_back(make());
    changes_.notices.back().author = note_.actor.user;
  }

  // Stamps the event with its id, its time and who asked. These two are in editor_history.cpp.
  void record(Event event);

  // Like record(), but past the first few events of a burst it only raises the `count` of an earlier one. If `queue` is
  // given, that event lists it, so that the queue's own history stays whole.
  void record_one_of_many(Event event, QueueId queue = {});

 private:
  using Names = std::vector<std::string>;

  std::optional<PolicyNames> policies_for(const Vhost& vhost, const PolicyTarget& target) const;
  void remove_exchanges(Vhost& vhost, Names names);

  // In editor_bindings.cpp. `unused` gains the auto-delete exchanges that are left without bindings.
  void free_name(Vhost& vhost, Resource type, const std::string& name);
  void unlink_all(Vhost& vhost, Resource type, const std::string& name, Names& unused);
  void leave_bindings(Vhost& vhost, Resource type, const std::string& name, std::size_t most_sources, Names& unused);
  void mark_deleted(Vhost& vhost, Resource type, const std::string& name, DeletedEnd end);
  void unlink(Vhost& vhost, const Binding& binding, Names& unused);
  void on_unbound(const Vhost& vhost, const Exchange& source, Names& unused);
  void drop_binding(Vhost& vhost, const Binding& binding);

  void attribute(Event& event) const;
  void finish_history();
  void drop_commonest_events(std::deque<Event>& events);
  void drop_oldest_queue_lists(std::deque<Event>& events);

  Catalog& catalog_;
  cluster::RowWriter* rows_;
  Changes& changes_;
  const CommandContext& context_;
  AuditNote note_;
  ReroutedNames rerouted_;
  std::size_t unlinked_ = 0;  // By the removals of this command.
  bool left_exchanges_to_sweep_ = false;
  bool met_unusable_pattern_ = false;
  std::set<EventKind> grown_;                                // The kinds that may have outgrown their bounds.
  std::set<std::pair<EventKind, std::uint64_t>> recounted_;  // Events whose rows are written once, at the end.
};

}  // namespace warren::server
