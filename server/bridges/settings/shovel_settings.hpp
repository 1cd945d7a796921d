// A shovel, as its parameter describes it.
#pragma once

#include "server/bridges/settings/key_reader.hpp"

namespace warren::server::bridges {

struct ShovelEnd {
  std::vector<amqp::Uri> uris;
  std::optional<std::string> queue;
  std::optional<std::string> exchange;
  std::optional<std::string> routing_key;
  FieldTable queue_arguments;
  bool predeclared = false;  // The queue is not made if it is missing.
};

struct ShovelSettings {
  ShovelEnd source;
  ShovelEnd destination;
  FlowSettings flow;
  FieldTable consumer_arguments;

  // After so many messages, or as many as the source has at first, the shovel deletes itself.
  std::optional<std::uint64_t> count;
  bool counts_queue_length = false;

  bool adds_forward_headers = false;
  bool adds_timestamp_header = false;
  std::string property_overrides;  // Encoded. Empty if there are none.

  // Warren's own, for taking over another broker's queue.
  bool yields_to_consumers = false;  // It takes nothing while the source has another consumer.
  bool keeps_route = false;          // A message enters the queue with its own exchange and routing key.

  static Result<ShovelSettings> read(const nlohmann::json& value);
};

}  // namespace warren::server::bridges
