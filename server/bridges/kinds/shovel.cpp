// A shovel: it moves the messages of a queue, or copies those of an exchange, to wherever its settings say.
#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "server/bridges/kinds/headers.hpp"
#include "server/bridges/kinds/kinds.hpp"
#include "server/bridges/settings/shovel_settings.hpp"
#include "server/catalog/precondition.hpp"

namespace warren::server::bridges {
namespace {

constexpr Duration rival_check_period = 500ms;
// A migration has a shovel for each of perhaps thousands of queues, whose questions would swamp the source. So those
// that take nothing ask less often the more bridges there are: about 100 times a second between them.
constexpr Duration idle_rival_check_period_per_bridge = 10ms;
constexpr Duration self_deletion_retry_delay = 1s;

void override_properties(Properties& properties, const Properties& overrides) {
  const auto take = [&](auto... members) {
    ((properties.*members = (overrides.*members).has_value() ? overrides.*members : properties.*members), ...);
  };
  using P = Properties;
  take(&P::content_type, &P::content_encoding, &P::delivery_mode, &P::priority, &P::correlation_id, &P::reply_to,
       &P::expiration, &P::message_id, &P::timestamp, &P::type, &P::user_id, &P::app_id, &P::cluster_id);
}

void find_shovel_queue(Endpoint& endpoint, const ShovelEnd& end, const Completion<QueueFigures>& done) {
  if (end.predeclared) return endpoint.inspect_queue(*end.queue, done);
  find_or_declare_queue(endpoint, {.name = *end.queue, .durable = true, .arguments = end.queue_arguments}, done);
}

class Shovel final : public Bridge {
 public:
  Shovel(const Context& context, const BridgeKey& key, const Definition& definition, ShovelSettings settings)
      : Bridge(context, plan_of(key, settings)),
        settings_(std::move(settings)),
        parameter_(definition.settings),
        rival_timer_(context.executor),
        deletion_timer_(context.executor) {
    remaining_ = settings_.count;
  }

 private:
  static Plan plan_of(const BridgeKey& key, const ShovelSettings& settings) {
    const ShovelEnd& destination = settings.destination;
    Plan plan{key, "Shovel " + key.name, settings.source.uris, destination.uris, "/", settings.flow};
    plan.queue = destination.queue;
    plan.keeps_route = settings.keeps_route;
    if (settings.keeps_route) return plan;
    plan.exchange = destination.queue ? "" : destination.exchange;
    plan.routing_key = destination.queue ? destination.queue : destination.routing_key;
    return plan;
  }

  void prepare_source(Endpoint& source, Completion<Subscription> done) override {
    cluster_name_ = context_.metadata.read()->cluster_name();
    const auto subscribe = [this, done](const QueueFigures& queue) {
      if (settings_.counts_queue_length && !remaining_) remaining_ = queue.messages;
      if (settings_.yields_to_consumers) yield_to_rivals(queue, false);
      done(Subscription{queue.name, "shovel", settings_.consumer_arguments});
    };
    const ShovelEnd& end = settings_.source;
    if (end.queue) return find_shovel_queue(source, end, then<QueueFigures>(done, subscribe));

    source.declare_queue(
        {.exclusive = true}, then<QueueFigures>(done, [&source, &end, subscribe, done](const auto& queue) {
          const Binding binding{*end.exchange, Resource::Queue, queue.name, end.routing_key.value_or("")};
          source.change(Bind{.binding = binding}, then(done, [subscribe, queue] { subscribe(queue); }));
        }));
  }

  void prepare_destination(Endpoint& destination, Completion<> done) override {
    const ShovelEnd& end = settings_.destination;
    if (end.queue) {
      find_shovel_queue(destination, end, then<QueueFigures>(done, [done](const QueueFigures&) { done({}); }));
    } else if (!end.exchange.value_or("").empty()) {
      destination.inspect_exchange(*end.exchange, done);
    } else {
      done({});
    }
  }

  void yield_to_rivals(const QueueFigures& queue, std::optional<bool> counts_itself) {
    if (counts_itself) set_wanted(queue.consumers <= (*counts_itself ? 1 : 0));
    source_queue_ = queue.name;
    const auto bridges = static_cast<Duration::rep>(context_.metadata.read()->bridges.size());
    check_for_rivals_after(std::max(rival_check_period, bridges * idle_rival_check_period_per_bridge));
  }

  void check_for_rivals_after(Duration delay) {
    rival_check_is_far_ = delay > rival_check_period;
    rival_timer_.start(delay, [this] {
      rival_check_is_far_ = false;
      Endpoint* source = source_.ready();
      if (!source) return;
      source->inspect_queue(source_queue_, [this, before = is_consuming()](const Result<QueueFigures>& now) {
        if (!now) return source_.fail(now.error());
        yield_to_rivals(*now, before == is_consuming() ? before : std::nullopt);
      });
    });
  }

  void on_source_lost() override { rival_timer_.cancel(); }

  Result<std::optional<Bytes>> convert(Bytes payload, bool /*redelivered*/) override {
    if (rival_check_is_far_) check_for_rivals_after(rival_check_period);
    const bool would_be_copied =
        settings_.destination.queue && !settings_.keeps_route && may_have_copy_keys(Envelope::of(payload).properties);
    if (!would_be_copied && !settings_.adds_forward_headers && !settings_.adds_timestamp_header &&
        settings_.property_overrides.empty()) {
      return std::optional(std::move(payload));
    }
    return rewrite(payload, [&](Properties& properties, FieldTable& headers) {
      if (would_be_copied) set_copy_keys_aside(headers);
      override_properties(properties, Properties::of(settings_.property_overrides));
      if (settings_.adds_forward_headers) prepend_hop(headers, "x-shovelled", hop());
      if (settings_.adds_timestamp_header) {
        const auto now = std::chrono::floor<std::chrono::seconds>(context_.executor.wall_time());
        set_field(headers, "x-shovelled-timestamp", FieldValue::integer(now.time_since_epoch().count()));
      }
      return true;
    });
  }

  FieldTable hop() const {
    FieldTable hop;
    const auto add = [&hop](const char* name, const std::optional<std::string>& text) {
      if (text) hop.push_back({name, FieldValue::text(*text)});
    };
    add("shovelled-by", cluster_name_);
    add("shovel-type", "dynamic");
    add("shovel-name", key().name);
    add("shovel-vhost", key().vhost);
    add("src-uri", source_.uri().shown);
    add("dest-uri", destination_.uri().shown);
    add("src-queue", settings_.source.queue);
    add("src-exchange", settings_.source.exchange);
    add("src-exchange-key", settings_.source.routing_key);
    add("dest-queue", settings_.destination.queue);
    add("dest-exchange", settings_.destination.exchange);
    add("dest-exchange-key", settings_.destination.routing_key);
    return hop;
  }

  // The condition keeps it from deleting a new shovel of the same name.
  void on_count_reached() override {
    const auto retry = [this](const Result<Outcome>& deleted) {
      if (deleted || deleted.error().code != ErrorCode::Unavailable) return;
      deletion_timer_.start(self_deletion_retry_delay, [this] { on_count_reached(); });
    };
    context_.metadata.submit_if({.if_match = {tag_of(parameter_->dump())}},
                                SetParameter{key().vhost, std::string(shovel_component), key().name},
                                {.reason = "it has moved as many messages as it was to"}, context_.executor,
                                lifetime_.guard(retry));
  }

  const ShovelSettings settings_;
  const std::shared_ptr<const nlohmann::json> parameter_;
  std::string cluster_name_;
  std::string source_queue_;
  bool rival_check_is_far_ = false;  // Until a delivery brings it forward.
  Timer rival_timer_;
  Timer deletion_timer_;
  Lifetime lifetime_;
};

}  // namespace

MadeBridge make_shovel(const Context& context, const BridgeKey& key, const Definition& definition) {
  auto settings = ShovelSettings::read(*definition.settings);
  WARREN_TRY(settings);
  return {std::make_unique<Shovel>(context, key, definition, *std::move(settings))};
}

}  // namespace warren::server::bridges
