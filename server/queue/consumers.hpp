// A queue's consumers, and whose turn it is: the highest priority that has credit, in rotation.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <utility>

#include "server/queue/session_protocol.hpp"

namespace warren::server {

class Session;

class Consumers {
 public:
  struct Consumer {
    Session* session = nullptr;
    ConsumerState state;
    bool told_waiting = false;
    std::optional<std::list<Consumer*>::iterator> turn;  // Set while it has credit.

    Credit& credit() { return state.options.credit; }
  };

  enum class Mode { Shared, SingleActive };
  explicit Consumers(Mode mode) : mode_(mode) {}

  // False if it clashes with an exclusive consumer, or is one.
  bool add(Session& session, cluster::OriginId origin, const ConsumerState& state);
  void remove(cluster::OriginId origin, ConsumerId id);
  void remove_all_of(cluster::OriginId origin);
  bool has_any_of(cluster::OriginId origin) const;
  void grant(cluster::OriginId origin, const Grant& grant);
  void set_on_demand(cluster::OriginId origin, ConsumerId id, bool on_demand);

  // Null if nobody can take a message.
  Consumer* next();
  void charge(Consumer& consumer, Credit cost);

  // Whether the consumer that next() gave would be given again, for as long as it has credit.
  bool has_no_rival() const { return mode_ == Mode::SingleActive || turns_.begin()->second.size() == 1; }

  // After a round of deliveries: tells on-demand consumers of waiting messages, or takes back their unused credit.
  enum class Supply { Exhausted, Waiting };
  void balance_demand(Supply supply);

  std::size_t size() const { return all_.size(); }
  std::size_t with_credit() const;

  // How many messages of this cost could be delivered at once, counting no further than `enough`.
  std::uint64_t appetite(std::uint64_t enough, std::int64_t cost) const;

 private:
  using Key = std::pair<cluster::OriginId, ConsumerId>;

  Consumer* find(cluster::OriginId origin, ConsumerId id);
  std::map<Key, Consumer>::iterator erase(std::map<Key, Consumer>::iterator place);
  void update_turn(Consumer& consumer);
  bool is_active(const Consumer& consumer);
  void return_credit(Consumer& consumer);

  Mode mode_;
  std::map<Key, Consumer> all_;
  std::map<std::int32_t, std::list<Consumer*>, std::greater<>> turns_;  // By priority. None is empty.
  Consumer* active_ = nullptr;
  std::size_t on_demand_ = 0;
};

}  // namespace warren::server
