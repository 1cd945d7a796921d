#include "server/migration/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <nlohmann/json.hpp>
#include <tuple>

#include "server/amqp/client/uri.hpp"

namespace warren::server::migration {
namespace {

std::optional<std::string> why_held_back(const QueueName& name, const OldQueue& old, const Catalog& catalog) {
  const QueuePtr queue = catalog.queue(name.vhost, name.name);
  if (!queue) return "it is not on Warren. Run start again, after declaring it if an earlier start had copied it";
  if (queue->owner) return "the queue of this name on Warren is exclusive to a connection";
  const QueueSettings& settings = queue->settings;
  // A queue that refuses publishes only holds the shovel up, unless it also dead-letters each one that it refuses.
  if (settings.overflow != Overflow::RejectPublish && settings.max_length && old.ready > *settings.max_length) {
    return fmt::format("Warren's queue keeps at most {} messages, and would drop the rest. Raise that, and start again",
                       *settings.max_length);
  }
  return std::nullopt;
}

SetParameter shovel_command(const QueueName& queue, std::optional<std::string> json, std::optional<bool> stopped) {
  return {queue.vhost, std::string(shovel_component), shovel_name(queue.name), std::move(json), stopped};
}

}  // namespace

std::optional<std::string> why_uncarried(const QueueName& name, const OldQueue& queue) {
  if (queue.exclusive) return "it is exclusive, so only its own connection can read it";
  if (queue.auto_delete) return "it is auto-delete, so a shovel that let go of it would delete it with its messages";
  if (queue.type != "classic" && queue.type != "quorum")
    return fmt::format("Warren has no queues of type '{}'", queue.type);
  if (name.name.starts_with("amq.")) return "the old broker chose its name, which cannot be declared elsewhere";
  return std::nullopt;
}

Plan Plan::of(const Survey& survey, const Catalog& catalog) {
  Plan plan;
  for (const auto& [name, queue] : survey.queues) {
    auto reason = why_uncarried(name, queue);
    if (!reason) reason = why_held_back(name, queue, catalog);
    if (reason) {
      plan.left[name] = *std::move(reason);
    } else {
      plan.carried.push_back(name);
    }
  }

  // Each shovel is a connection, and a broker that runs out of file descriptors fails its own clients.
  const std::size_t room = survey.spare_connections.value_or(SIZE_MAX) / 2;
  if (plan.carried.size() <= room) return plan;
  std::ranges::sort(plan.carried, std::greater(),
                    [&](const QueueName& name) { return std::tie(survey.queues.at(name).messages, name); });
  for (const QueueName& name : std::span(plan.carried).subspan(room)) {
    plan.left[name] =
        "the old broker has too few file descriptors for more shovels. Start again when the others are empty";
  }
  plan.carried.resize(room);
  return plan;
}

std::vector<Command> shovel_changes(const Plan& plan, const Record& record, const Catalog& catalog) {
  std::map<QueueName, Shovel> unwanted = shovels_in(catalog);
  std::vector<Command> starts;
  for (const QueueName& queue : plan.carried) {
    std::string json = record.shovel_for(queue).dump();
    const auto held = unwanted.extract(queue);
    if (!held || held.mapped().stopped || held.mapped().json != json)
      starts.emplace_back(shovel_command(queue, std::move(json), false));
  }
  std::vector<Command> changes;
  changes.reserve(unwanted.size() + starts.size());
  for (const auto& [queue, shovel] : unwanted) changes.emplace_back(shovel_command(queue, {}, {}));
  std::ranges::move(starts, std::back_inserter(changes));
  return changes;
}

std::vector<Command> shovel_stops(const Catalog& catalog) {
  std::vector<Command> stops;
  for (const auto& [queue, shovel] : shovels_in(catalog)) {
    if (!shovel.stopped) stops.emplace_back(shovel_command(queue, shovel.json, true));
  }
  return stops;
}

std::vector<Command> shovel_removals(const Catalog& catalog) { return shovel_changes({}, {}, catalog); }

Result<std::string> derive_amqp_url(const Survey& survey, const std::string& host, bool prefers_tls) {
  if (survey.listeners.empty()) {
    return Error{ErrorCode::Invalid, "The old broker names no AMQP listener. Give its AMQP address."};
  }
  auto listener = std::ranges::find(survey.listeners, prefers_tls, &OldListener::tls);
  if (listener == survey.listeners.end()) listener = survey.listeners.begin();
  return (listener->tls ? "amqps://" : "amqp://") + Address{host, listener->port}.text();
}

Result<std::string> complete_amqp_url(std::string url, const std::string& ca_file) {
  const auto refusal = [](const std::string& cause) {
    return Error{ErrorCode::Invalid, fmt::format("The AMQP address is not usable: {}.", cause)};
  };
  const std::size_t query = std::min(url.find('?'), url.size());
  if (query > 1 && url[query - 1] == '/' && url[query - 2] != '/') url.erase(query - 1, 1);
  const auto uri = amqp::Uri::parse(url);
  if (!uri) return refusal(uri.error().message);
  if (uri->is_local() || uri->vhost || url.find_first_of("@#") != std::string::npos) {
    return refusal("it must have the form amqp://HOST:PORT or amqps://HOST:PORT, without a login or a vhost");
  }
  if (!uri->tls || !uri->tls->authority_file.empty() || ca_file.empty()) return url;
  return fmt::format("{}{}cacertfile={}", url, url.find('?') == std::string::npos ? '?' : '&',
                     boost::urls::encode(ca_file, boost::urls::unreserved_chars));
}

}  // namespace warren::server::migration
