#include "server/catalog/bindings.hpp"

namespace warren::server {
namespace {

auto source_key(const Binding& binding) {
  return std::tuple(binding.source, binding.destination_type, binding.destination, binding.routing_key,
                    canonical_form(binding.arguments));
}

auto destination_key(const Binding& binding) {
  return std::tuple(binding.destination_type, binding.destination, binding.source, binding.routing_key,
                    canonical_form(binding.arguments));
}

// The lowest name that sorts after this one.
std::string name_after(const std::string& name) { return name + '\0'; }

bool leads_to(const Binding& binding, Resource type, std::string_view name) {
  return binding.destination_type == type && binding.destination == name;
}

// The bindings of an index from the key `first` on, for as long as they belong.
Bindings::List run_of(const auto& index, const auto& first, const auto& belongs, std::size_t most = SIZE_MAX) {
  Bindings::List found;
  for (auto at = index.lower_bound(first); at != index.end() && found.size() < most && belongs(*at->second); ++at) {
    found.push_back(at->second.get());
  }
  return found;
}

Bindings::List run_from(const auto& by_source, std::string_view exchange, std::size_t most = SIZE_MAX) {
  const auto belongs = [exchange](const Binding& binding) { return binding.source == exchange; };
  return run_of(by_source, source_key({.source = std::string(exchange)}), belongs, most);
}

Bindings::List run_to(const auto& by_destination, Resource type, std::string_view name, std::size_t most = SIZE_MAX) {
  const auto belongs = [=](const Binding& binding) { return leads_to(binding, type, name); };
  return run_of(by_destination, destination_key({{}, type, std::string(name)}), belongs, most);
}

}  // namespace

bool Bindings::contains(const Binding& binding) const {
  return by_source_.contains(source_key(binding)) && !is_leftover(binding);
}

bool Bindings::has_source(std::string_view exchange) const {
  if (deleted_end(Resource::Exchange, exchange)) return false;
  auto at = by_source_.lower_bound(source_key({.source = std::string(exchange)}));
  while (at != by_source_.end() && at->second->source == exchange) {
    const Binding& binding = *at->second;
    if (!is_leftover(binding)) return true;
    at =
        by_source_.lower_bound(source_key({binding.source, binding.destination_type, name_after(binding.destination)}));
  }
  return false;
}

Bindings::List Bindings::all(std::size_t most) const {
  List found;
  for (auto at = by_source_.begin(); at != by_source_.end() && found.size() < most; ++at) {
    if (!is_leftover(*at->second)) found.push_back(at->second.get());
  }
  return found;
}

Bindings::List Bindings::from(std::string_view exchange) const {
  return without_leftovers(run_from(by_source_, exchange));
}

Bindings::List Bindings::to(Resource type, std::string_view name) const {
  return without_leftovers(run_to(by_destination_, type, name));
}

Bindings::List Bindings::without_leftovers(List bindings) const {
  if (has_leftovers()) std::erase_if(bindings, [this](const Binding* binding) { return is_leftover(*binding); });
  return bindings;
}

bool Bindings::is_leftover(const Binding& binding) const {
  return deleted_end(Resource::Exchange, binding.source) != nullptr ||
         deleted_end(binding.destination_type, binding.destination) != nullptr;
}

const DeletedEnd* Bindings::deleted_end(Resource type, std::string_view name) const {
  const auto found = deleted_.find(std::tuple(type, name));
  return found == deleted_.end() ? nullptr : &found->second;
}

Bindings::List Bindings::held_at(Resource type, std::string_view name, std::size_t most) const {
  if (type == Resource::Queue) return run_to(by_destination_, type, name, most);
  List found = run_from(by_source_, name, most);
  for (const Binding* binding : run_to(by_destination_, type, name, most)) {
    if (binding->source != name && found.size() < most) found.push_back(binding);
  }
  return found;
}

Bindings::List Bindings::held_between(std::string_view source, Resource type, std::string_view name) const {
  const auto belongs = [=](const Binding& binding) {
    return binding.source == source && leads_to(binding, type, name);
  };
  return run_of(by_source_, source_key({std::string(source), type, std::string(name)}), belongs);
}

std::vector<std::string> Bindings::sources_of(Resource type, std::string_view name, std::size_t most) const {
  std::vector<std::string> sources;
  while (sources.size() < most) {
    const std::string lowest = sources.empty() ? "" : name_after(sources.back());
    const auto at = by_destination_.lower_bound(destination_key({lowest, type, std::string(name)}));
    if (at == by_destination_.end() || !leads_to(*at->second, type, name)) break;
    sources.push_back(at->second->source);
  }
  return sources;
}

void Bindings::insert(Binding binding) {
  const auto held = std::make_shared<const Binding>(std::move(binding));
  by_source_.put(source_key(*held), held);
  by_destination_.put(destination_key(*held), held);
}

Binding Bindings::extract(const Binding& binding) {
  Binding held = *by_source_.at(source_key(binding));
  by_source_.erase(source_key(held));
  by_destination_.erase(destination_key(held));
  forget_if_swept(Resource::Exchange, held.source);
  forget_if_swept(held.destination_type, held.destination);
  return held;
}

void Bindings::mark_deleted(Resource type, std::string name, DeletedEnd end) {
  deleted_.try_emplace({type, std::move(name)}, std::move(end));
}

void Bindings::forget_if_swept(Resource type, const std::string& name) {
  if (deleted_end(type, name) && held_at(type, name, 1).empty()) deleted_.erase({type, name});
}

}  // namespace warren::server
