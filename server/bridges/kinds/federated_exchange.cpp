// The link of a federated exchange. Upstream it keeps a durable queue, which collects what the bindings here ask for,
// and it publishes that to the exchange here.
//
// AMQP cannot list bindings, so a link that reconnects could not remove those that are no longer wanted. They therefore
// lead to the queue through a relay exchange, of which there are two, A and B. Each connection builds one afresh and
// then deletes the other, so that at no moment is a wanted message missed.
#include <fmt/core.h>

#include <memory>

#include "server/bridges/kinds/binding_follower.hpp"
#include "server/bridges/kinds/federation_link.hpp"
#include "server/bridges/kinds/headers.hpp"
#include "server/bridges/kinds/kinds.hpp"

namespace warren::server::bridges {
namespace {

class FederatedExchange final : public FederationLink {
 public:
  FederatedExchange(const Context& context, const BridgeKey& key, const Definition& definition,
                    UpstreamSettings upstream)
      : FederationLink(context, key, definition, std::move(upstream)) {}

  void on_catalog_changed() override {
    if (!source_.ready() || !follower_ || !follower_->is_behind()) return;
    follower_->follow(
        [this](const Result<>& followed) { followed ? on_catalog_changed() : source_.fail(followed.error()); });
  }

 private:
  void prepare_source(Endpoint& source, Completion<Subscription> done) override {
    cluster_ = context_.metadata.read()->cluster_name();
    upstream_cluster_ = source.cluster_name();
    queue_ = queue_name();
    if (const Result<> fits = check_name("the name of the link's exchange upstream", relay('A')); !fits) {
      return done(fits.error());
    }
    const Completion<> prepared = then(done, [this, done] {
      done(Subscription{queue_, consumer_tag()});
      on_catalog_changed();
    });
    find_or_declare_exchange(
        source, then(prepared, [this, &source, prepared] {
          declare_queue(source, then(prepared, [this, &source, prepared] { renew_relay(source, prepared); }));
        }));
  }

  // As RabbitMQ names it.
  std::string queue_name() const {
    const bool same_vhost = source_.uri().vhost == key().vhost;
    std::string name = fmt::format("federation: {} -> {}", key().upstream_name, cluster_);
    if (!same_vhost) name += ":" + key().vhost;
    if (!same_vhost || key().upstream_name != key().name) name += ":" + key().name;
    return name;
  }

  std::string relay(char letter) const { return fmt::format("{} {}", queue_, letter); }

  void find_or_declare_exchange(Endpoint& source, const Completion<>& done) {
    source.inspect_exchange(key().upstream_name, [this, &source, done](const Result<>& found) {
      if (found || found.error().code != ErrorCode::NotFound) return done(found);
      const std::optional<DeclareExchange> twin = twin_of_downstream();
      twin ? source.change(*twin, done) : done(found);
    });
  }

  std::optional<DeclareExchange> twin_of_downstream() const {
    const CatalogGuard catalog = context_.metadata.read();
    const Exchange* own = catalog->exchange(key().vhost, key().name);
    if (!own) return std::nullopt;
    return DeclareExchange{.name = key().upstream_name,
                           .type = std::string(name_of(own->type)),
                           .durable = own->durable,
                           .auto_delete = own->auto_delete,
                           .arguments = own->arguments};
  }

  void declare_queue(Endpoint& source, const Completion<>& done) {
    const DeclareQueue queue{.name = queue_, .durable = true, .arguments = upstream_.queue_arguments};
    source.declare_queue(queue, [this, &source, done](const Result<QueueFigures>& declared) {
      if (declared && declared->consumers > 0) note_rival();
      if (declared) return done({});
      if (declared.error().code != ErrorCode::PreconditionFailed) return done(declared.error());
      source.inspect_queue(queue_, [this, done, refusal = declared.error()](const Result<QueueFigures>& found) {
        if (!found) return done(refusal);
        status_.note_error(
            fmt::format("queue '{}' upstream has other arguments, and keeps them until it is deleted", queue_));
        done({});
      });
    });
  }

  // It may only be this link's own connection from a node that has failed, so the link goes on.
  void note_rival() {
    status_.note_error(
        fmt::format("queue '{}' upstream has another consumer. If that is another cluster named '{}', each gets only "
                    "some of the messages: rename one",
                    queue_, cluster_));
  }

  // If both exist, an earlier connection ended midway and either may be stale. Then each is built in turn.
  void renew_relay(Endpoint& source, const Completion<>& done) {
    source.inspect_exchange(relay('A'), [this, &source, done](const Result<>& has_a) {
      if (!has_a) return switch_relay(source, 'A', 'B', done);
      source.inspect_exchange(relay('B'), [this, &source, done](const Result<>& has_b) {
        const auto switch_to_b = [this, &source, done] { switch_relay(source, 'B', 'A', done); };
        has_b ? switch_relay(source, 'A', 'B', then(done, switch_to_b)) : switch_to_b();
      });
    });
  }

  // A relay is auto-delete, so it goes with the queue.
  void switch_relay(Endpoint& source, char to, char from, const Completion<>& done) {
    const DeclareExchange exchange{.name = relay(to),
                                   .type = "fanout",
                                   .durable = true,
                                   .auto_delete = true,
                                   .internal = true,
                                   .arguments = {{"x-internal-purpose", FieldValue::text("federation")}}};
    const auto delete_old = [this, &source, from, done] { source.change(DeleteExchange{.name = relay(from)}, done); };
    const auto bind_all = [this, &source, to, done, delete_old] {
      follower_ =
          std::make_unique<BindingFollower>(context_, source,
                                            BindingFollower::Setup{key(), relay(to), cluster_, upstream_cluster_,
                                                                   *source_.uri().vhost, upstream_.max_hops});
      follower_->follow(then(done, delete_old));
    };
    source.change(exchange, then(done, [this, &source, to, done, bind_all] {
                    source.change(Bind{.binding = {relay(to), Resource::Queue, queue_}}, then(done, bind_all));
                  }));
  }

  void on_source_lost() override { follower_.reset(); }

  Result<std::optional<Bytes>> convert(Bytes payload, bool redelivered) override {
    return rewrite(payload, [&](Properties& properties, FieldTable& headers) {
      const FieldArray hops = hops_in(headers, received_from_header);
      if (std::ssize(hops) >= upstream_.max_hops || has_visited(hops, cluster_, key().vhost)) return false;
      if (!upstream_.trusts_user_id) properties.user_id.reset();
      prepend_hop(headers, received_from_header,
                  {{"uri", FieldValue::text(source_.uri().shown)},
                   {"exchange", FieldValue::text(key().upstream_name)},
                   {"redelivered", FieldValue::boolean(redelivered)},
                   {"cluster-name", FieldValue::text(upstream_cluster_)},
                   {"vhost", FieldValue::text(*source_.uri().vhost)}});
      return true;
    });
  }

  void clean_up(Endpoint& source, Task done) override {
    follower_.reset();
    if (!upstream_.removes_queue) return done();
    source.delete_queue(queue_, [done](const Result<>&) { done(); });
  }

  std::string cluster_;
  std::string upstream_cluster_;
  std::string queue_;
  std::unique_ptr<BindingFollower> follower_;
};

}  // namespace

MadeBridge make_federated_exchange(const Context& context, const BridgeKey& key, const Definition& definition) {
  auto upstream = UpstreamSettings::read(*definition.settings);
  WARREN_TRY(upstream);
  return {std::make_unique<FederatedExchange>(context, key, definition, *std::move(upstream))};
}

}  // namespace warren::server::bridges
