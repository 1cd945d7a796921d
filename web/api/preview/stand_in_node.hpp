// The node that a previewed request is handled by. Whatever a handler can change, it reaches through a Node, and this
// one leads only to a copy of the catalog. So a preview cannot act, even on a route that was written without a thought
// for previews.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "server/node/node.hpp"
#include "server/preview/rehearsal.hpp"
#include "server/queue/node_rpc.hpp"

namespace warren::web {

// The answer to a handler that asks a queue or another node for something without having looked at Context::rehearsal.
inline Error cannot_be_previewed() { return {ErrorCode::Io, "This request cannot be previewed. Nothing was changed."}; }

class StandInNode final : public server::Node, private server::NodeRpc {
 public:
  explicit StandInNode(server::Node& real)
      : real_(real), rehearsal_(real.metadata(), real.consensus(), real.management()) {}

  server::Rehearsal& rehearsal() { return rehearsal_; }

  server::Metadata& metadata() override { return rehearsal_.metadata(); }
  cluster::Consensus& consensus() override { return rehearsal_; }
  server::NodeRpc& rpc() override { return *this; }
  const std::vector<server::LoopParts>& loops() override { return no_loops_; }

  // These only answer questions.
  Result<> readiness() const override { return real_.readiness(); }
  const server::NodeConfig& config() const override { return real_.config(); }
  Executor& management() override { return real_.management(); }
  Executor& imports() override { return real_.imports(); }
  server::Authenticator& authenticator() override { return real_.authenticator(); }
  server::Statistics& statistics() override { return real_.statistics(); }

  void start() override {}
  Result<> listen(server::Protocol /*protocol*/, Network& /*network*/, const Address& /*address*/) override {
    return cannot_be_previewed();
  }
  void before_ready(std::function<void(Task done)> /*step*/) override {}
  void stop(Task done) override { management().post(std::move(done)); }

 private:
  void serve(std::string /*topic*/, Executor& /*executor*/, Handler /*handler*/) override {}
  void call(NodeId /*node*/, std::string /*topic*/, std::string /*request*/, Duration /*timeout*/, Executor& executor,
            Completion<std::string> done) override {
    executor.post([done = std::move(done)] { done(cannot_be_previewed()); });
  }
  void reject(NodeId /*from*/, std::string /*cause*/) override {}

  server::Node& real_;
  server::Rehearsal rehearsal_;
  std::vector<server::LoopParts> no_loops_;
};

}  // namespace warren::web
