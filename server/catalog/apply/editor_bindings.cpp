// The Editor's changes to bindings, and to the matchers that index them.
#include <algorithm>

#include "server/catalog/apply/catalog_notices.hpp"
#include "server/catalog/apply/editor.hpp"

namespace warren::server {
namespace {

// Stands in a matcher for a queue that was gone when the rows were read. No message is routed to it.
constexpr QueueId unknown_queue{UINT64_MAX};

Destination destination_of(const Vhost& vhost, const Binding& binding) {
  if (binding.destination_type == Resource::Exchange) return {binding.destination};
  const DeletedEnd* deleted = vhost.bindings.deleted_end(Resource::Queue, binding.destination);
  return {binding.destination, deleted ? deleted->queue : vhost.queues.at(binding.destination)->id};
}

std::shared_ptr<Matcher> matcher_of(const Vhost& vhost, const Binding& binding) {
  const DeletedEnd* deleted = vhost.bindings.deleted_end(Resource::Exchange, binding.source);
  return deleted ? deleted->matcher : vhost.exchanges.at(binding.source).matcher;
}

}  // namespace

void make_matchers(Catalog& copy) {
  WARREN_CHECK(copy.vhosts_to_sweep.empty(), "a copy is swept before it is given matchers");
  copy.can_route = true;
  for (auto& [vhost_name, vhost] : copy.vhosts) {
    for (const auto& [name, exchange] : ManyByName<Exchange>(vhost.exchanges)) {
      vhost.exchanges.edit(name).matcher = make_matcher(exchange.type, exchange.arguments);
    }
    for (const Binding* binding : vhost.bindings.all()) {
      matcher_of(vhost, *binding)->add(*binding, destination_of(vhost, *binding));
    }
  }
}

void Editor::add_binding(Vhost& vhost, const Binding& binding) {
  if (const auto matcher = catalog_.can_route ? matcher_of(vhost, binding) : nullptr) {
    matcher->add(binding, destination_of(vhost, binding));
  }
  if (stores()) save(row_of(vhost, binding));
  vhost.bindings.insert(binding);
  notify([&] { return notice::of_binding("binding.created", vhost, binding); });
  rerouted_.add(binding.source);
}

void Editor::restore_binding(Vhost& vhost, const Binding& binding) {
  if (!vhost.exchanges.contains(binding.source)) mark_deleted(vhost, Resource::Exchange, binding.source, {});
  const bool to_queue = binding.destination_type == Resource::Queue;
  if (to_queue ? !vhost.queues.contains(binding.destination) : !vhost.exchanges.contains(binding.destination)) {
    mark_deleted(vhost, binding.destination_type, binding.destination, {to_queue ? unknown_queue : QueueId()});
  }
  add_binding(vhost, binding);
}

void Editor::remove_binding(Vhost& vhost, const Binding& binding) {
  Names unused;
  unlink(vhost, binding, unused);
  remove_exchanges(vhost, std::move(unused));
}

std::size_t Editor::sweep(Vhost& vhost, std::size_t most) {
  std::size_t swept = 0;
  while (swept < most && vhost.bindings.has_leftovers()) {
    const auto [type, name] = vhost.bindings.first_deleted_end();
    swept += sweep_name(vhost, type, name, most - swept);
  }
  return swept;
}

std::size_t Editor::sweep_name(Vhost& vhost, Resource type, const std::string& name, std::size_t most) {
  if (!vhost.bindings.deleted_end(type, name)) return 0;
  const Bindings::List leftovers = vhost.bindings.held_at(type, name, most);
  Names unused;
  for (const Binding* binding : leftovers) unlink(vhost, *binding, unused);
  remove_exchanges(vhost, std::move(unused));
  return leftovers.size();
}

// Otherwise a new queue or exchange would have the bindings of the last one with its name. A declare waits until they
// are swept (see sweep_due_before), so this has work only in a race, or after a deletion in the same batch.
void Editor::free_name(Vhost& vhost, Resource type, const std::string& name) {
  if (!vhost.bindings.deleted_end(type, name)) return;
  for (const Binding* binding : vhost.bindings.held_at(type, name)) drop_binding(vhost, *binding);
}

// A deletion can lead to others without end, so the command as a whole has a limit too.
void Editor::unlink_all(Vhost& vhost, Resource type, const std::string& name, Names& unused) {
  const std::size_t most = catalog_.level < feature::stepwise_deletions ? UINT32_MAX : context_.most_unlinked;
  const std::size_t room = std::min(most, 3 * most - unlinked_);
  const Bindings::List bindings = vhost.bindings.held_at(type, name, room + 1);
  if (bindings.size() > room) return leave_bindings(vhost, type, name, room, unused);
  unlinked_ += bindings.size();
  for (const Binding* binding : bindings) unlink(vhost, *binding, unused);
}

// Does at once what clients would notice of unlinking each binding, as far as `most_sources` allows.
void Editor::leave_bindings(Vhost& vhost, Resource type, const std::string& name, std::size_t most_sources,
                            Names& unused) {
  mark_deleted(vhost, type, name,
               type == Resource::Queue ? DeletedEnd{.queue = vhost.queues.at(name)->id}
                                       : DeletedEnd{.matcher = vhost.exchanges.at(name).matcher});
  Names sources = vhost.bindings.sources_of(type, name, most_sources + 1);
  if (sources.size() > most_sources) {
    sources.pop_back();
    left_exchanges_to_sweep_ = true;
    rerouted_ = ReroutedNames::all();
  }
  unlinked_ += sources.size();
  for (const std::string& source : sources) {
    if (!vhost.bindings.deleted_end(Resource::Exchange, source)) on_unbound(vhost, vhost.exchanges.at(source), unused);
  }
}

void Editor::mark_deleted(Vhost& vhost, Resource type, const std::string& name, DeletedEnd end) {
  vhost.bindings.mark_deleted(type, name, std::move(end));
  catalog_.vhosts_to_sweep.insert(vhost.name);
  changes_.unfinished = true;
}

void Editor::unlink(Vhost& vhost, const Binding& binding, Names& unused) {
  const Exchange* source =
      vhost.bindings.deleted_end(Resource::Exchange, binding.source) ? nullptr : &vhost.exchanges.at(binding.source);
  drop_binding(vhost, binding);
  if (source) on_unbound(vhost, *source, unused);
}

void Editor::on_unbound(const Vhost& vhost, const Exchange& source, Names& unused) {
  rerouted_.add(source.name);
  if (source.auto_delete && !vhost.bindings.has_source(source.name)) unused.push_back(source.name);
}

void Editor::drop_binding(Vhost& vhost, const Binding& binding) {
  const auto matcher = catalog_.can_route ? matcher_of(vhost, binding) : nullptr;
  const Destination destination = destination_of(vhost, binding);
  const Binding removed = vhost.bindings.extract(binding);
  if (matcher) matcher->remove(removed, destination);
  if (stores()) erase(row_of(vhost, removed));
  notify([&] { return notice::of_binding("binding.deleted", vhost, removed); });
  if (!vhost.bindings.has_leftovers()) catalog_.vhosts_to_sweep.erase(vhost.name);
}

}  // namespace warren::server
