// The publishes of one link that have no answer yet, in order, and which of them the current session has been sent.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "server/queue/session_protocol.hpp"

namespace warren::server {

class UnansweredPublishes {
 public:
  using OnAnswered = std::function<void(ClientId, std::span<const std::uint64_t> tokens)>;

  void add(ClientId client, cluster::Sequence sequence, Publication&& publication, std::uint64_t token) {
    entries_.push_back({sequence, client, token, std::move(publication)});
  }

  // For each publish from Sender::Restore. The ages are kept apart, so that other publishes do not pay for them.
  void set_age(cluster::Sequence sequence, Milliseconds age) { ages_.emplace(sequence, age); }

  // Adds the next unsent publishes to `requests`, up to about 1 MiB.
  void take_unsent(cluster::OriginId origin, Epoch epoch, Requests& requests);
  bool has_unsent() const { return first_unsent_ < entries_.size(); }

  std::size_t unsent() const { return entries_.size() - first_unsent_; }

  // Whether the unsent ones are a few small persistent ones, all from one client.
  bool unsent_are_few_and_small() const;

  // Whether the client of the first unsent publish is still waiting for the confirm of its previous one.
  bool unsent_are_pipelined() const {
    return first_unsent_ > first_ && entries_[first_unsent_ - 1].client == entries_[first_unsent_].client;
  }

  // Makes them all unsent.
  void rewind() { first_unsent_ = first_; }

  // The master of this epoch has said that it appended none of them, so sending them to the next is no repeat.
  void mark_ignored(Epoch epoch);

  // Removes those up to `through`. The callback gets each run of publishes from one client, and may add new ones.
  void answer(cluster::Sequence through, const OnAnswered& on_answered);

  bool empty() const { return first_ == entries_.size(); }
  ClientId first_client() const { return entries_[first_].client; }
  cluster::Sequence last() const { return empty() ? cluster::Sequence{} : entries_.back().sequence; }
  void release_memory();

 private:
  struct Entry {
    cluster::Sequence sequence;
    ClientId client;
    std::uint64_t token = 0;
    Publication publication;
    Epoch first_sent_in;
  };

  std::vector<Entry> entries_;
  std::map<cluster::Sequence, Milliseconds> ages_;
  std::size_t first_ = 0;  // Those before it are answered.
  std::size_t first_unsent_ = 0;
};

}  // namespace warren::server
