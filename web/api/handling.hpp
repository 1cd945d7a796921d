// Steps that the handlers of several resources share.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/catalog/metadata.hpp"
#include "server/session/topology/topology.hpp"
#include "server/stats/traffic.hpp"
#include "web/api/entity_tags.hpp"
#include "web/context.hpp"

namespace warren::web {

// Submits the command in the caller's name, and on the conditions of the request's If-Match and If-None-Match. It
// answers 412 if those do not hold, and otherwise calls `done`. `messages` is how many go with the change.
void submit(Context& context, const Request& request, server::Command command, const Reply& reply,
            Completion<server::Outcome> done, std::optional<std::uint64_t> messages = {});

// 201 if the command made something, else 204.
Result<> submit_put(Context& context, const Request& request, server::Command command, const Reply& reply);

// 204, or 404 if there was nothing to delete.
Result<> submit_delete(Context& context, const Request& request, server::Command command, const Reply& reply);

// Exchanges, queues and bindings are changed through the session layer, with the caller's rights. The completions
// answer as the two functions above do.
server::session::Topology topology_for(Context& context, const Request& request);
Completion<server::Outcome> answer_put(const Reply& reply);
Completion<server::Outcome> answer_delete(const Reply& reply);

// Goes on once the statistics are current.
using Continuation = Result<> (*)(Context&, const Request&, const Reply&);
Result<> refresh_then(Context& context, const Request& request, const Reply& reply, Continuation next);

// The same as a route's handler.
template <Continuation next>
Result<> with_statistics(Context& context, const Request& request, Reply reply) {
  return refresh_then(context, request, reply, next);
}

// The path's vhost, or else all that the caller may see.
std::vector<const server::Vhost*> vhosts_in_scope(const server::Catalog& catalog, const Request& request);

// The queue that the path names, unless a connection has it to itself.
Result<server::QueuePtr> usable_queue(Context& context, const Request& request);

// The field `name`, with `exact_NAME` laid over it.
Result<server::FieldTable> table_field(const Json& body, std::string_view name);

// {configure, write, read}: what the caller's patterns allow on the path's queue or exchange. For a queue also
// `publish`, through the default exchange.
Json describe_rights(Context& context, const Request& request);

Json name_or_null(const std::string& name);

struct CounterReading {
  std::uint64_t total = 0;
  double rate = 0;

  CounterReading() = default;
  CounterReading(std::uint64_t count, double per_second) : total(count), rate(per_second) {}
  CounterReading(const server::Meter& meter) : total(meter.total()), rate(meter.rate()) {}
  CounterReading operator+(const CounterReading& other) const { return {total + other.total, rate + other.rate}; }
};

// Sets `name` and `name_details.rate`.
void put_counter(Json& object, const std::string& name, const CounterReading& reading);

// The `message_stats` of a channel, a vhost or the cluster.
Json message_stats(const std::function<CounterReading(server::Flow)>& reading_of);

}  // namespace warren::web
