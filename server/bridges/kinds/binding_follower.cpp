#include "server/bridges/kinds/binding_follower.hpp"

#include <algorithm>
#include <optional>

#include "server/bridges/kinds/headers.hpp"

namespace warren::server::bridges {
namespace {

constexpr std::string_view bound_from_argument = "x-bound-from";
constexpr std::size_t binding_changes_in_flight = 200;

// A binding that another link has made here says how many more brokers up it may be passed, and where it has been.
std::optional<FieldTable> arguments_for_upstream(const BindingFollower::Setup& setup, FieldTable arguments) {
  std::int64_t hops = setup.max_hops;
  if (const FieldArray earlier = hops_in(arguments, bound_from_argument); !earlier.empty()) {
    if (has_visited(earlier, setup.upstream_cluster, setup.upstream_vhost)) return std::nullopt;
    const FieldValue* left = field_of_hop(earlier.front(), "hops");
    hops = std::clamp<std::int64_t>(left ? left->as_integer().value_or(0) : 0, 1, hops + 1) - 1;
  }
  if (hops == 0) return std::nullopt;
  prepend_hop(arguments, bound_from_argument,
              {{"cluster-name", FieldValue::text(setup.cluster)},
               {"vhost", FieldValue::text(setup.link.vhost)},
               {"exchange", FieldValue::text(setup.link.vhost + ":" + setup.link.name)},
               {"hops", FieldValue{'s', hops}}});
  return arguments;
}

}  // namespace

void BindingFollower::follow(Completion<> done) {
  done_ = std::move(done);
  Bindings downstream;  // A copy shares its entries with the catalog, so it is cheap.
  {
    const CatalogGuard catalog = context_.metadata.read();
    watch_ = context_.metadata.route_versions().watch(setup_.link.name);
    if (const Vhost* vhost = catalog->vhost(setup_.link.vhost)) downstream = vhost->bindings;
  }
  context_.run_on_worker([setup = setup_, downstream, before = bound_] { return compare(setup, downstream, *before); },
                         lifetime_.guard([this](Difference difference) {
                           // Freeing many bindings takes as long as comparing them did.
                           context_.worker.post([old = std::exchange(bound_, difference.after)] {});
                           changes_ = std::move(difference.changes);
                           send_changes(0);
                         }));
}

// New bindings come first, so that a message which matches both an old one and a new one is never missed.
BindingFollower::Difference BindingFollower::compare(const Setup& setup, const Bindings& downstream,
                                                     const Bound& before) {
  const auto after = std::make_shared<Bound>();
  for (const Binding* binding : downstream.from(setup.link.name)) {
    const auto arguments = arguments_for_upstream(setup, binding->arguments);
    if (!arguments) continue;
    after->try_emplace(
        {binding->routing_key, canonical_form(*arguments)},
        Binding{setup.link.upstream_name, Resource::Exchange, setup.target, binding->routing_key, *arguments});
  }

  Difference difference{after};
  for (const auto& [identity, binding] : *after) {
    if (!before.contains(identity)) difference.changes.emplace_back(Bind{.binding = binding});
  }
  for (const auto& [identity, binding] : before) {
    if (!after->contains(identity)) difference.changes.emplace_back(Unbind{.binding = binding});
  }
  return difference;
}

void BindingFollower::send_changes(std::size_t first) {
  if (first == changes_.size()) {
    changes_.clear();
    return finish({});
  }
  const std::size_t end = std::min(first + binding_changes_in_flight, changes_.size());
  for (std::size_t i = first; i < end; ++i) {
    upstream_.change(std::move(changes_[i]), lifetime_.guard([this, is_last = i + 1 == end, end](const Result<>& made) {
      if (!done_) return;
      if (!made) return finish(made);
      if (is_last) send_changes(end);
    }));
  }
}

}  // namespace warren::server::bridges
