// A client whose node has died comes to another, and declares its exchanges, queues and bindings again. Its old queues
// are then still in the catalog, and take their auto-delete exchanges with them when they go, although the client has
// just declared those. This remembers, for a short while, what one session needs in order to get past that.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/time.hpp"
#include "cluster/consensus/cluster_view.hpp"
#include "server/catalog/catalog.hpp"
#include "server/session/topology/topology.hpp"

namespace warren::server::session {

// What has become of a queue that is exclusive or not durable, and so lasts only as long as its nodes.
enum class Stranding : std::uint8_t {
  None,
  NodeAbsent,  // The cluster will delete it unless a node of its comes back, as one that is frozen or cut off may.
  NodeDead,    // This node finds that its only node's process has ended, and the leader has taken that out of service.
};

Stranding stranding_of(const Queue& queue, const cluster::ClusterView& view);

class Redeclarations {
 public:
  // The session is making this change, which has passed the checks.
  void on_asked(const TopologyChange& change, const cluster::ClusterView& view, TimePoint now);
  void on_bound(const Binding& binding);

  // The session is deleting this queue of a dead node, in order to declare it anew.
  void on_replacing(const Catalog& catalog, const Queue& queue, TimePoint now);

  // An end of the binding that the session has declared, and that has gone since. Each is given only once.
  std::optional<DeclareExchange> take_lost_exchange(const Catalog& catalog, const Binding& binding, TimePoint now);

  // ChangeKind::Replacement if the change only puts back what went with a queue that the session has just replaced.
  ChangeKind kind_of(const TopologyChange& change, TimePoint now) const;

 private:
  struct DeclaredExchange {
    DeclareExchange command;
    TimePoint at;
  };

  ByName<DeclaredExchange> exchanges_;  // The auto-delete ones that were declared while a node was down.
  std::unique_ptr<Bindings> former_bindings_;
  TimePoint replaced_at_;
};

}  // namespace warren::server::session
