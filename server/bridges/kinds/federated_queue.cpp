// The link of a federated queue. It takes messages from the upstream's queue of the same name, but only while a
// consumer here is waiting for them, and only those that the upstream's own consumers have no room for.
#include <algorithm>

#include "server/bridges/kinds/federation_link.hpp"
#include "server/bridges/kinds/headers.hpp"
#include "server/bridges/kinds/kinds.hpp"
#include "server/queue/gateway.hpp"

namespace warren::server::bridges {
namespace {

// The queue is asked whether it wants messages: often while they flow, and seldom otherwise.
constexpr Duration busy_demand_period = 5ms;
constexpr Duration idle_demand_period = 250ms;
constexpr Duration busy_for = 1s;

class FederatedQueue final : public FederationLink, private QueueClient {
 public:
  FederatedQueue(const Context& context, const BridgeKey& key, const Definition& definition, UpstreamSettings upstream)
      : FederationLink(context, key, definition, std::move(upstream)),
        gateway_(context.sessions.context().gateway),
        client_(gateway_.attach(*this)),
        demand_timer_(context.executor) {
    set_wanted(false);
    ask_for_demand();
  }

  ~FederatedQueue() override { gateway_.detach(client_); }

 private:
  QueuePtr downstream() const { return context_.metadata.read()->queue(key().vhost, key().name); }

  void prepare_source(Endpoint& source, Completion<Subscription> done) override {
    const QueuePtr queue = downstream();
    if (!queue) return done(not_found(Resource::Queue, key().vhost, key().name));
    const DeclareQueue twin{.name = key().upstream_name,
                            .durable = queue->durable,
                            .auto_delete = queue->auto_delete,
                            .arguments = queue->arguments};
    find_or_declare_queue(source, twin, then<QueueFigures>(done, [this, done](const QueueFigures& found) {
                            done(Subscription{found.name, consumer_tag(), {{"x-priority", FieldValue::integer(-1)}}});
                          }));
  }

  void ask_for_demand() {
    const auto on_answer = [this](const Result<bool>& demand) {
      set_wanted(demand && *demand);
      asks_often_ = context_.executor.now() < busy_until_;
      demand_timer_.start(asks_often_ ? busy_demand_period : idle_demand_period, [this] { ask_for_demand(); });
    };
    const QueuePtr queue = downstream();
    queue ? gateway_.has_demand(client_, queue->id, on_answer) : on_answer(false);
  }

  void note_traffic() {
    busy_until_ = context_.executor.now() + busy_for;
    if (std::exchange(asks_often_, true) || !demand_timer_.pending()) return;
    demand_timer_.start(busy_demand_period, [this] { ask_for_demand(); });
  }

  Result<std::optional<Bytes>> convert(Bytes payload, bool redelivered) override {
    note_traffic();
    const Envelope message = Envelope::of(payload);
    return rewrite(payload, [&](Properties& properties, FieldTable& headers) {
      if (!upstream_.trusts_user_id) properties.user_id.reset();
      if (!find_field(headers, "x-original-exchange")) {
        set_field(headers, "x-original-exchange", FieldValue::text(message.exchange));
        set_field(headers, "x-original-routing-key", FieldValue::text(message.routing_key));
      }
      set_copy_keys_aside(headers);
      record_visit(headers, redelivered);
      return true;
    });
  }

  // A message may go to and fro without end, so a repeated visit is only counted.
  void record_visit(FieldTable& headers, bool redelivered) const {
    const FieldValue uri = FieldValue::text(source_.uri().shown);
    const FieldValue queue = FieldValue::text(key().upstream_name);
    std::int64_t earlier_visits = 0;
    FieldArray hops = hops_in(headers, received_from_header);
    std::erase_if(hops, [&](const FieldValue& hop) {
      const FieldValue* its_uri = field_of_hop(hop, "uri");
      const FieldValue* its_queue = field_of_hop(hop, "queue");
      if (!its_uri || !its_queue || *its_uri != uri || *its_queue != queue) return false;
      const FieldValue* count = field_of_hop(hop, "visit-count");
      earlier_visits = std::min<std::int64_t>(count ? count->as_integer().value_or(1) : 1, INT32_MAX);
      return true;
    });
    set_field(headers, received_from_header, FieldValue::array(std::move(hops)));
    prepend_hop(headers, received_from_header,
                {{"uri", uri},
                 {"queue", queue},
                 {"redelivered", FieldValue::boolean(redelivered)},
                 {"visit-count", FieldValue::integer(earlier_visits + 1)}});
  }

  Gateway& gateway_;
  const ClientId client_;
  TimePoint busy_until_;
  bool asks_often_ = false;
  Timer demand_timer_;
};

}  // namespace

MadeBridge make_federated_queue(const Context& context, const BridgeKey& key, const Definition& definition) {
  auto upstream = UpstreamSettings::read(*definition.settings);
  WARREN_TRY(upstream);
  return {std::make_unique<FederatedQueue>(context, key, definition, *std::move(upstream))};
}

}  // namespace warren::server::bridges
