// Finds the queues for one channel's publishes and checks the right to publish. It remembers its last answer for as
// long as the catalog stands still, so that a run of like publishes takes no lock.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "server/amqp/session.hpp"

namespace warren::server {
struct Catalog;
}

namespace warren::server::amqp {

class Router {
 public:
  explicit Router(Session& session) : session_(session) {}

  // Names where the next message is sent.
  void aim(std::string_view exchange, std::string_view routing_key);
  const std::string& exchange() const { return exchange_; }
  const std::string& routing_key() const { return routing_key_; }

  // Fills queues(). `copy_keys` are those of CC and BCC.
  Result<> route(std::string_view properties, std::span<const std::string> copy_keys);
  const std::vector<QueueId>& queues() const { return queues_; }

  // Whether any message with this exchange and key goes to those queues. count() notes such messages in the statistics.
  bool is_settled() const { return queues_version_ != 0; }
  void count(std::uint64_t messages) {
    traffic_->published_in += messages;
    traffic_->published_out += messages * queues_.size();
  }

 private:
  Result<> look_up(std::string_view properties, std::span<const std::string> copy_keys);
  Result<> check_exchange(const Catalog& catalog);

  Session& session_;
  std::string exchange_;
  std::string routing_key_;

  // The versions of the catalog for which these hold, or zero.
  std::uint64_t exchange_version_ = 0;
  ExchangeTraffic* traffic_ = nullptr;
  std::uint64_t queues_version_ = 0;
  std::vector<QueueId> queues_;
  std::vector<std::string_view> keys_;
};

}  // namespace warren::server::amqp
