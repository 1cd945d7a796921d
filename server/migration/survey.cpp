#include "server/migration/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "server/migration/fields.hpp"

namespace warren::server::migration {
namespace {

// RabbitMQ's statistics are seconds old. Without them it asks each classic queue for its length, but leaves out a
// quorum queue that has no leader. So the queues are listed both ways.
constexpr std::array survey_questions = {
    Question{"overview", "overview", true},
    Question{"queues", "queues?disable_stats=true&enable_queue_totals=true", true},
    Question{"statistics of queues", "queues?columns=vhost,name,type,exclusive,auto_delete,message_bytes_ready", true},
    Question{"limits", "vhost-limits", false},
    Question{"exchanges", "exchanges?columns=vhost,name,type,messages_delayed", true},
    Question{"connections",
             "connections?columns=name,user,vhost,protocol,auth_mechanism,user_provided_name,client_properties", true},
    Question{"channels", "channels?columns=connection_details,consumer_count,message_stats", false},
    Question{"consumers", "consumers", false},
    Question{"nodes", "nodes?columns=enabled_plugins,fd_total,fd_used", false},
};

QueueName name_in(const Json& object) { return {text_at(object, "vhost"), text_at(object, "name")}; }

void read_overview(const Json& overview, Survey& survey) {
  survey.product = text_at(overview, "product_name");
  if (survey.product.empty()) survey.product = "RabbitMQ";
  survey.version = text_at(overview, overview.contains("product_version") ? "product_version" : "rabbitmq_version");
  survey.cluster_name = text_at(overview, "cluster_name");
  survey.published = count_at(field_at(overview, "message_stats"), "publish").value_or(0);
  for (const Json& listener : items_of(field_at(overview, "listeners"))) {
    const std::string protocol = text_at(listener, "protocol");
    const auto port = static_cast<std::uint16_t>(count_at(listener, "port").value_or(0));
    if (text_at(listener, "node") != text_at(overview, "node") || port == 0) continue;
    if (protocol == "amqp" || protocol == "amqp/ssl") survey.listeners.push_back({protocol != "amqp", port});
  }
}

OldQueue old_queue_from(const Json& queue) {
  OldQueue old{.type = queue.contains("type") ? text_at(queue, "type") : "classic",
               .exclusive = is_set(queue, "exclusive"),
               .auto_delete = is_set(queue, "auto_delete"),
               .single_active_consumer = is_set(field_at(queue, "arguments"), "x-single-active-consumer")};
  // RabbitMQ gives the last length that it knew, or 0, for a queue that it cannot ask.
  const std::string state = text_at(queue, "state");
  const bool is_down = state == "down" || state == "crashed" || state == "stopped" || state == "minority";
  if (is_down || is_set(queue, "stale")) return old;
  old.messages = count_at(queue, "messages");
  old.ready = count_at(queue, "messages_ready");
  return old;
}

void read_queues(const Json& answers, const Record* own, Survey& survey) {
  for (const Json& queue : items_of(field_at(answers, "queues"))) survey.queues[name_in(queue)] = old_queue_from(queue);
  for (const Json& queue : items_of(field_at(answers, "statistics of queues"))) {
    OldQueue& old = survey.queues.try_emplace(name_in(queue), old_queue_from(queue)).first->second;
    old.ready_bytes = count_at(queue, "message_bytes_ready").value_or(0);
  }
  for (const Json& consumer : items_of(field_at(answers, "consumers"))) {
    const auto queue = survey.queues.find(name_in(field_at(consumer, "queue")));
    // For its first seconds a consumer has no channel in RabbitMQ's list.
    const std::string user = text_at(field_at(consumer, "channel_details"), "user");
    const bool is_own = own && (user.empty() ? text_at(consumer, "consumer_tag") == "shovel" : own->owns(user));
    if (queue == survey.queues.end() || is_own) continue;
    ++queue->second.consumers;
    if (is_set(consumer, "exclusive")) queue->second.has_exclusive_consumer = true;
  }
  for (const Json& exchange : items_of(field_at(answers, "exchanges"))) {
    if (text_at(exchange, "type") == "x-delayed-message")
      survey.delayed[name_in(exchange)] = count_at(exchange, "messages_delayed");
  }
}

// Returns how many connections are the migration's own.
std::uint64_t read_clients(const Json& answers, const Record* own, Survey& survey) {
  const Json& channels = field_at(answers, "channels");
  const bool counts_publishes = channels.is_array() && text_at(field_at(answers, "overview"), "rates_mode") != "none";
  std::map<std::string, OldClient> by_name;
  std::uint64_t own_connections = 0;
  for (const Json& connection : items_of(field_at(answers, "connections"))) {
    OldClient client{text_at(connection, "name"),     text_at(connection, "user_provided_name"),
                     text_at(connection, "user"),     text_at(connection, "vhost"),
                     text_at(connection, "protocol"), text_at(connection, "auth_mechanism")};
    if (own && own->owns(client.user)) {
      ++own_connections;
      continue;
    }
    if (client.label.empty()) client.label = text_at(field_at(connection, "client_properties"), "product");
    if (client.label.empty() && client.protocol.starts_with("Direct")) client.label = "a shovel, link or plugin there";
    if (counts_publishes && client.speaks_amqp_0_9_1()) client.publishes = false;
    by_name[text_at(connection, "name")] = std::move(client);
  }
  for (const Json& channel : items_of(channels)) {
    const auto client = by_name.find(text_at(field_at(channel, "connection_details"), "name"));
    if (client == by_name.end()) continue;
    client->second.consumers += count_at(channel, "consumer_count").value_or(0);
    if (count_at(field_at(channel, "message_stats"), "publish").value_or(0) > 0) client->second.publishes = true;
  }
  for (auto& [name, client] : by_name) survey.clients.push_back(std::move(client));
  return own_connections;
}

void read_nodes(const Json& nodes, std::uint64_t own_connections, Survey& survey) {
  for (const Json& node : items_of(nodes)) {
    for (std::string& plugin : texts_at(node, "enabled_plugins")) survey.plugins.insert(std::move(plugin));
    const std::uint64_t total = count_at(node, "fd_total").value_or(0);
    if (total == 0) continue;
    const std::uint64_t spare = total - std::min(total, count_at(node, "fd_used").value_or(0)) + own_connections;
    survey.spare_connections = std::min(spare, survey.spare_connections.value_or(spare));
  }
}

}  // namespace

std::string OldClient::text() const {
  return fmt::format("{} (user '{}'{}{})", name, user, label.empty() ? "" : ", ", label);
}

std::span<const Question> Survey::questions() { return survey_questions; }

Survey Survey::read(const Json& answers, const Record* own) {
  Survey survey;
  read_overview(field_at(answers, "overview"), survey);
  read_queues(answers, own, survey);
  const std::uint64_t own_connections = read_clients(answers, own, survey);
  read_nodes(field_at(answers, "nodes"), own_connections, survey);
  for (const Json& limits : items_of(field_at(answers, "limits"))) {
    const auto limit = count_at(field_at(limits, "value"), "max-connections");
    if (limit) survey.connection_limits[text_at(limits, "vhost")] = *limit;
  }
  return survey;
}

}  // namespace warren::server::migration
