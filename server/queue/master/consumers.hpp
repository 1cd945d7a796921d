// A queue's consumers, and which of them gets the next message: those of the highest priority that have credit take
// turns.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <utility>

#include "server/queue/session_protocol.hpp"

namespace warren::server {

class LinkSession;

class Consumers {
 public:
  struct Consumer {
    LinkSession* session = nullptr;
    ConsumerState state;
    bool told_waiting = false;
    std::optional<std::list<Consumer*>::iterator> turn;  // Set while it has credit.

    Credit& credit() { return state.options.credit; }
  };

  enum class Mode { Shared, SingleActive };
  explicit Consumers(Mode mode) : mode_(mode) {}

  // False if an exclusive consumer would have to share the queue, or if a single-active-consumer queue is asked for
  // one.
  bool add(LinkSession& session, cluster::OriginId origin, const ConsumerState& state);
  void remove(cluster::OriginId origin, ConsumerId id);
  void remove_all_of(cluster::OriginId origin);
  bool has_any_of(cluster::OriginId origin) const;
  void grant(cluster::OriginId origin, const Grant& grant);
  void set_on_demand(cluster::OriginId origin, ConsumerId id, bool on_demand);

  // Null if nobody can take a message.
  Consumer* next();
  void charge(Consumer& consumer, Credit cost);

  // Whether next() would return the same consumer for as long as it has credit, so that it can be sent a whole run.
  bool has_no_rival() const { return mode_ == Mode::SingleActive || turns_.begin()->second.size() == 1; }

  // Call it after a round of deliveries. Consumers that share a prefetch are given credit only on demand, so this tells
  // them that messages are waiting, or else gives back the credit that they could not use. A few messages should not
  // rouse them all, so it tells only some, in rotation, and returns true if it must be called again shortly.
  enum class Supply { Exhausted, Waiting };
  [[nodiscard]] bool balance_demand(Supply supply);

  std::size_t size() const { return all_.size(); }

  // How many could take a message now. Those that wait behind a single active consumer could not.
  std::size_t with_credit() const;

  // Those of priority zero or more that could take a message. Federation links consume below that.
  std::size_t idle_ordinary() const;

  // The one that is active, or would become so with the next message. Null if the queue is shared or has none.
  const Consumer* single_active() const;

  // How many messages of this cost the consumers have credit for. It stops counting at `enough`.
  std::uint64_t capacity(std::uint64_t enough, std::int64_t cost) const;

  using Key = std::pair<cluster::OriginId, ConsumerId>;
  const std::map<Key, Consumer>& all() const { return all_; }

 private:
  Consumer* find(cluster::OriginId origin, ConsumerId id);
  std::map<Key, Consumer>::iterator erase(std::map<Key, Consumer>::iterator place);
  void update_turn(Consumer& consumer);
  void update_demand(Consumer& consumer);
  Consumer& active();
  bool is_active(const Consumer& consumer);
  void tell_of_messages(Consumer& consumer);
  void return_credit(Consumer& consumer);

  Mode mode_;
  std::map<Key, Consumer> all_;
  std::map<std::int32_t, std::list<Consumer*>, std::greater<>> turns_;  // By priority. None is empty.
  std::map<std::pair<WallTime, Key>, Consumer*> by_age_;                // Kept only for a single active consumer.
  Consumer* active_ = nullptr;

  // The on-demand consumers that balance_demand() may have to attend to.
  std::map<Key, Consumer*> given_credit_;
  std::map<Key, Consumer*> untold_;  // They have no credit, and have not been told that messages wait.
  Key told_last_;
};

}  // namespace warren::server
