// A broker from which exchanges and queues are federated, as its parameter describes it.
#pragma once

#include "server/bridges/settings/key_reader.hpp"

namespace warren::server::bridges {

struct UpstreamSettings {
  std::vector<amqp::Uri> uris;
  FlowSettings flow;
  bool trusts_user_id = false;

  // For exchanges.
  std::int64_t max_hops = 1;
  FieldTable queue_arguments;  // Of the queue in which their messages wait upstream.
  bool removes_queue = true;   // When the link is removed.

  // For queues.
  std::optional<std::string> consumer_tag;

  std::string consumer_tag_for(const std::string& upstream) const;

  static Result<UpstreamSettings> read(const nlohmann::json& value);
};

}  // namespace warren::server::bridges
