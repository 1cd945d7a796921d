// Stands in for the cluster while a request is tried out. Commands and changes of membership are applied to a private
// copy of the catalog, by the code that applies real ones, so they are refused for the same reasons and have the same
// effects. It lives on one executor, and cannot change the real cluster: it holds that only as const.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cluster/consensus/consensus.hpp"
#include "server/catalog/metadata.hpp"
#include "server/preview/change.hpp"
#include "server/preview/consequence.hpp"
#include "server/preview/policy_table.hpp"

namespace warren::server {

struct Preview {
  std::vector<Consequence> consequences;  // The worst first.
  PolicyTable policy;                     // Of Circumstances::examined.
};

class Rehearsal final : public cluster::Consensus, private cluster::RowWriter {
 public:
  Rehearsal(const Metadata& metadata, const cluster::Consensus& consensus, Executor& home);

  Metadata& metadata() { return *after_; }

  // For the caller to fill in, in place of asking a queue or a connection.
  DirectActions& actions() { return actions_; }

  // Whether the change may close, cancel or limit clients by who they are. Only then need they be listed.
  bool concerns_clients() const;

  // The move that the request starts, if any. Only then need Circumstances::move be filled in.
  MoveJobPtr started_move() const;

  // Call it once, when the request has been answered.
  Preview conclude(const Circumstances& circumstances);

  void submit(std::string command, cluster::AnswerWhen when, Completion<std::string> done) override;
  cluster::ClusterViewPtr view() const override { return view_after_; }
  bool serving(TimePoint /*now*/) const override { return serving_; }
  void set_draining(NodeId node, bool draining, Completion<> done) override;
  void remove_member(NodeId node, cluster::OnLoss on_loss, Completion<> done) override;
  void report_store_trouble(bool /*troubled*/) override {}
  void report_generation(std::uint64_t /*generation*/) override {}
  void prepare_to_stop(Completion<> done) override { done({}); }

 private:
  void put(std::size_t /*table*/, cluster::Row /*row*/) override {}
  void erase(std::size_t /*table*/, cluster::Row /*key*/) override {}

  void continue_imports();
  std::vector<cluster::Member> members() const;

  Executor& home_;
  bool serving_;
  cluster::ClusterViewPtr view_before_;
  cluster::ClusterViewPtr view_after_;
  std::unique_ptr<Metadata> after_;
  std::unique_ptr<Metadata> before_;
  DirectActions actions_;
};

}  // namespace warren::server
