// Verbs for the scenarios about deduplication, delays, dead letters and moves.
#pragma once

#include "server/message/properties.hpp"
#include "server/message/submission.hpp"
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

// A persistent message. The headers are JSON.
inline server::Publication with_headers(std::string_view body, std::string_view headers) {
  const std::string properties = server::Properties{.delivery_mode = 2}.encode_with(table_of(headers));
  return server::make_submission("", "", properties, body)->publication;
}

// Its body is its id.
inline server::Publication identified(std::string_view body) {
  return with_headers(body, fmt::format(R"({{"x-deduplication-header": "{}"}})", label_of(body)));
}

inline server::Publication delayed_by(Milliseconds delay, std::string_view body) {
  return with_headers(body, fmt::format(R"({{"x-delay": {}}})", delay.count()));
}

// Gives the queue in which the exchange keeps what is not yet due.
inline QueueId declare_delayed_exchange(SimulatedCluster& cluster, const std::string& name, const std::string& target) {
  SimulatedNode& node = cluster["n1"];
  const server::DeclareExchange exchange{.vhost = "/",
                                         .name = name,
                                         .type = "x-delayed-message",
                                         .durable = true,
                                         .arguments = table_of(R"({"x-delayed-type": "fanout"})")};
  REQUIRE(cluster.submit(exchange, node));
  REQUIRE(cluster.submit(server::Bind{"/", {.source = name, .destination = target}}, node));
  return node.metadata().read()->exchange("/", name)->delay_queue;
}

inline server::JobId start_move(SimulatedCluster& cluster, const std::string& from, const std::string& to,
                                std::uint64_t rate) {
  const server::StartMove move{{.vhost = "/", .queue_name = from, .target_name = to, .rate = rate}};
  const auto outcome = cluster.submit(move, cluster.any_serving());
  REQUIRE(outcome);
  return outcome->job;
}

inline server::MoveJob run_until_ended(SimulatedCluster& cluster, server::JobId id) {
  server::MoveJobPtr job;
  const auto ended = [&] {
    const auto node = std::ranges::find_if(cluster.nodes(), &SimulatedNode::serving);
    if (node != cluster.nodes().end()) job = node->metadata().read()->job(id);
    return job && job->state != server::MoveJob::State::Running;
  };
  cluster.run_until(ended, "the move to end");
  return *job;
}

}  // namespace warren::test
