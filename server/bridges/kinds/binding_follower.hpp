// Repeats the bindings of a federated exchange at its upstream, so that only what is wanted here crosses the link.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "server/bridges/endpoints/endpoint.hpp"

namespace warren::server::bridges {

class BindingFollower {
 public:
  struct Setup {
    BridgeKey link;
    std::string target;  // The exchange upstream that the bindings lead to. It has none at first.
    std::string cluster;
    std::string upstream_cluster;
    std::string upstream_vhost;
    std::int64_t max_hops = 1;
  };

  // Destroy it when the endpoint closes.
  BindingFollower(const Context& context, Endpoint& upstream, Setup setup)
      : context_(context), upstream_(upstream), setup_(std::move(setup)) {}

  // Whether the bindings here may have changed since the last follow() began. False while that is at work.
  bool is_behind() const { return !done_ && !watch_.holds(); }

  // Makes the bindings upstream equal to those here. `done` may destroy the follower.
  void follow(Completion<> done);

 private:
  // By routing key and the canonical form of the arguments.
  using Bound = std::map<std::pair<std::string, std::string>, Binding>;

  struct Difference {
    std::shared_ptr<const Bound> after;
    std::vector<RoutingChange> changes;
  };

  static Difference compare(const Setup& setup, const Bindings& downstream, const Bound& before);
  void send_changes(std::size_t first);
  void finish(const Result<>& result) { std::exchange(done_, {})(result); }

  const Context& context_;
  Endpoint& upstream_;
  const Setup setup_;
  RouteVersions::Watch watch_;
  std::shared_ptr<const Bound> bound_ = std::make_shared<const Bound>();
  std::vector<RoutingChange> changes_;
  Completion<> done_;
  Lifetime lifetime_;
};

}  // namespace warren::server::bridges
