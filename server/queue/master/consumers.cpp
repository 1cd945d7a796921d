#include "server/queue/master/consumers.hpp"

#include <algorithm>

#include "server/queue/master/link_session.hpp"

namespace warren::server {
namespace {

constexpr std::size_t most_told_at_once = 64;

Consumers::Key key_of(const Consumers::Consumer& consumer) { return {consumer.session->origin(), consumer.state.id}; }

}  // namespace

bool Consumers::add(LinkSession& session, cluster::OriginId origin, const ConsumerState& state) {
  if (state.options.exclusive && mode_ == Mode::SingleActive) return false;
  if (!all_.empty() && (state.options.exclusive || all_.begin()->second.state.options.exclusive)) return false;
  remove(origin, state.id);
  Consumer& consumer = all_[{origin, state.id}] = {&session, state};
  if (mode_ == Mode::SingleActive) by_age_[{state.began, key_of(consumer)}] = &consumer;
  update_turn(consumer);
  return true;
}

void Consumers::remove(cluster::OriginId origin, ConsumerId id) {
  if (const auto found = all_.find({origin, id}); found != all_.end()) erase(found);
}

void Consumers::remove_all_of(cluster::OriginId origin) {
  auto place = all_.lower_bound({origin, {}});
  while (place != all_.end() && place->first.first == origin) place = erase(place);
}

bool Consumers::has_any_of(cluster::OriginId origin) const {
  const auto first = all_.lower_bound({origin, {}});
  return first != all_.end() && first->first.first == origin;
}

auto Consumers::erase(std::map<Key, Consumer>::iterator place) -> std::map<Key, Consumer>::iterator {
  Consumer& consumer = place->second;
  consumer.credit() = {};
  consumer.told_waiting = true;  // With that it is on none of the lists.
  update_turn(consumer);
  by_age_.erase({consumer.state.began, place->first});
  if (active_ == &consumer) active_ = nullptr;
  return all_.erase(place);
}

Consumers::Consumer* Consumers::find(cluster::OriginId origin, ConsumerId id) {
  const auto found = all_.find({origin, id});
  return found == all_.end() ? nullptr : &found->second;
}

void Consumers::grant(cluster::OriginId origin, const Grant& grant) {
  Consumer* consumer = find(origin, grant.consumer);
  if (!consumer) return;
  consumer->credit().messages += grant.credit.messages;
  consumer->credit().bytes += grant.credit.bytes;
  if (grant.credit.messages > 0) consumer->told_waiting = false;
  update_turn(*consumer);
}

void Consumers::set_on_demand(cluster::OriginId origin, ConsumerId id, bool on_demand) {
  Consumer* consumer = find(origin, id);
  if (!consumer) return;
  consumer->state.options.on_demand = on_demand;
  consumer->told_waiting = false;
  update_demand(*consumer);
  if (!on_demand) return;

  // This applies even if it was on already, because a link sends only the last of several switches.
  return_credit(*consumer);
}

void Consumers::update_demand(Consumer& consumer) {
  const Key key = key_of(consumer);
  given_credit_.erase(key);
  untold_.erase(key);
  if (!consumer.state.options.on_demand) return;
  if (consumer.credit().messages > 0) {
    given_credit_.emplace(key, &consumer);
  } else if (!consumer.told_waiting) {
    untold_.emplace(key, &consumer);
  }
}

void Consumers::update_turn(Consumer& consumer) {
  if (consumer.state.options.on_demand) update_demand(consumer);
  const bool has_credit = consumer.credit().messages > 0 && consumer.credit().bytes > 0;
  if (has_credit == consumer.turn.has_value()) return;
  const std::int32_t priority = consumer.state.options.priority;
  std::list<Consumer*>& turns = turns_[priority];
  if (has_credit) {
    consumer.turn = turns.insert(turns.end(), &consumer);
    return;
  }
  turns.erase(*std::exchange(consumer.turn, std::nullopt));
  if (turns.empty()) turns_.erase(priority);
}

// The active consumer is chosen only when one is needed. After a failover that gives every consumer time to come back,
// so that the oldest is chosen again.
Consumers::Consumer& Consumers::active() {
  if (!active_) active_ = by_age_.begin()->second;
  return *active_;
}

bool Consumers::is_active(const Consumer& consumer) { return mode_ == Mode::Shared || &active() == &consumer; }

Consumers::Consumer* Consumers::next() {
  if (turns_.empty()) return nullptr;
  Consumer* first = turns_.begin()->second.front();
  if (is_active(*first)) return first;
  return active_->turn ? active_ : nullptr;
}

void Consumers::charge(Consumer& consumer, Credit cost) {
  consumer.credit().messages -= cost.messages;
  consumer.credit().bytes -= cost.bytes;
  update_turn(consumer);
  if (!consumer.turn || mode_ == Mode::SingleActive) return;
  std::list<Consumer*>& turns = turns_.begin()->second;
  turns.splice(turns.end(), turns, *consumer.turn);
}

bool Consumers::balance_demand(Supply supply) {
  if (supply == Supply::Exhausted || mode_ == Mode::SingleActive) {
    for (auto next = given_credit_.begin(); next != given_credit_.end();) {
      Consumer& consumer = *next++->second;
      if (supply == Supply::Exhausted || !is_active(consumer)) return_credit(consumer);
    }
  }
  if (supply == Supply::Exhausted || untold_.empty()) return false;
  if (mode_ == Mode::SingleActive) {
    tell_of_messages(active());
    return false;
  }
  for (std::size_t told = 0; told < most_told_at_once && !untold_.empty(); ++told) {
    auto next = untold_.upper_bound(told_last_);
    if (next == untold_.end()) next = untold_.begin();
    told_last_ = next->first;
    tell_of_messages(*next->second);
  }
  return !untold_.empty();
}

void Consumers::tell_of_messages(Consumer& consumer) {
  if (untold_.erase(key_of(consumer)) == 0) return;
  consumer.told_waiting = true;
  consumer.session->tell(event::Waiting{consumer.state.id});
}

void Consumers::return_credit(Consumer& consumer) {
  if (consumer.credit().messages <= 0) return;
  consumer.session->tell(event::CreditReturned{consumer.state.id, std::exchange(consumer.credit().messages, 0)});
  update_turn(consumer);
}

const Consumers::Consumer* Consumers::single_active() const {
  if (mode_ == Mode::Shared || all_.empty()) return nullptr;
  return active_ ? active_ : by_age_.begin()->second;
}

std::size_t Consumers::with_credit() const {
  if (const Consumer* active = single_active()) return active->turn ? 1 : 0;
  std::size_t count = 0;
  for (const auto& [priority, turns] : turns_) count += turns.size();
  return count;
}

std::size_t Consumers::idle_ordinary() const {
  return static_cast<std::size_t>(std::ranges::count_if(all_, [this](const auto& entry) {
    const Consumer& consumer = entry.second;
    const ConsumerOptions& options = consumer.state.options;
    return options.priority >= 0 && (consumer.turn || options.on_demand) && (!active_ || active_ == &consumer);
  }));
}

std::uint64_t Consumers::capacity(std::uint64_t enough, std::int64_t cost) const {
  std::uint64_t total = 0;
  for (const auto& [priority, turns] : turns_) {
    for (const Consumer* consumer : turns) {
      if (active_ && active_ != consumer) continue;
      const Credit& credit = consumer->state.options.credit;
      total += static_cast<std::uint64_t>(std::min(credit.messages, (credit.bytes + cost - 1) / cost));
      if (total >= enough) return enough;
    }
  }
  return total;
}

}  // namespace warren::server
