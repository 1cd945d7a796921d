// Depth and traffic over time: in columns for the console, and as the samples that RabbitMQ's tools ask for.
#pragma once

#include <vector>

#include "server/stats/timeline.hpp"
#include "web/api/handling.hpp"

namespace warren::web {

using Timelines = std::vector<const server::Timeline*>;

// Together they cover the queues that the caller may see.
Timelines visible_timelines(Context& context, const Request& request);

// Under `lengths_age` and `lengths_incr`, adds `samples` to the details of the three counts of messages in `depths`.
// Under `msg_rates_age` and `msg_rates_incr`, does so for publish, deliver_get and ack in `stats`.
Result<> put_samples(Json& depths, Json& stats, Context& context, const Request& request, const Timelines& timelines);

constexpr std::string_view sample_options = "columns lengths_age lengths_incr msg_rates_age msg_rates_incr";

}  // namespace warren::web
