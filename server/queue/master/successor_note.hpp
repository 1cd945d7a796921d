// What a master tells its mirrors about its consumers, for whichever of them becomes master next. Mirrors keep the note
// in memory only, so one that has restarted has none.
#pragma once

#include <map>
#include <string_view>

#include "base/feature_level.hpp"
#include "cluster/storage/message.hpp"
#include "server/catalog/queue.hpp"

namespace warren::server {

// The process in which an origin's clients live.
struct OriginProcess {
  NodeId node;
  BootId boot;

  bool operator==(const OriginProcess&) const = default;
  void fields(auto& visit) { visit(node, boot); }
};

using OriginProcesses = std::map<cluster::OriginId, OriginProcess>;

struct SuccessorNote {
  // An auto-delete queue is deleted only once it has had a consumer.
  bool had_consumers = false;

  // The origins that may hold messages. The successor delivers nothing until they have said which, or for a second.
  std::map<cluster::OriginId, NodeId> consuming;

  // The origins that have consumers, or had when their sessions broke. The queue is in use until they are heard of.
  OriginProcesses with_consumers;

  // An empty note if there is none. One that cannot be read is logged, and counts as none.
  static SuccessorNote read(std::string_view encoded, const Queue& queue);

  bool operator==(const SuccessorNote&) const = default;
  void fields(auto& visit) {
    visit(had_consumers, consuming);
    visit.added(level_2, "with_consumers", with_consumers);
  }
};

}  // namespace warren::server
