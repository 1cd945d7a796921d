#include "server/queue/inheritance.hpp"

#include "base/overloaded.hpp"
#include "base/wire.hpp"

namespace warren::server {
namespace {

class InheritanceReader : public std::enable_shared_from_this<InheritanceReader> {
 public:
  InheritanceReader(cluster::Replica& replica, const QueueSettings& settings, std::function<void(Inheritance)> done)
      : replica_(replica),
        done_(std::move(done)),
        markers_(std::move(replica.held_by_priority()[marker_priority])),
        unmarked_bytes_left_(settings.deduplicate ? most_unmarked_bytes : 0) {}

  void read_markers(cluster::MessageId after) {
    const cluster::IdRanges ids = markers_.ranges(after, ids_per_read);
    if (ids.empty()) return read_unmarked(last_window_marker_);
    read(ids, &InheritanceReader::take_marker, &InheritanceReader::read_markers);
  }

 private:
  static constexpr std::uint64_t ids_per_read = 4096;
  static constexpr std::size_t bytes_per_read = 1 << 20;
  static constexpr std::int64_t most_unmarked_bytes = 2 << 20;  // More than a batch.

  void take_marker(const cluster::Message& marker) {
    std::visit(
        Overloaded{
            [&](const std::vector<IdDigest>& digests) {
              window().inherit(marker, digests);
              last_window_marker_ = marker.id;
            },
            [&](const std::vector<Return>& returns) { found_.returns.inherit(marker.id, returns, replica_.held()); },
        },
        wire::decode<Marker>(marker.payload).value_or(std::vector<Return>{}));
  }

  // A crash can part the last batch from its marker, and those are the very messages that publishers send again.
  void read_unmarked(cluster::MessageId after) {
    const cluster::IdRanges ids = replica_.held().ranges(after, ids_per_read);
    if (ids.empty() || unmarked_bytes_left_ <= 0) return read_sequences();
    read(ids, &InheritanceReader::take_unmarked, &InheritanceReader::read_unmarked);
  }

  void take_unmarked(const cluster::Message& message) {
    unmarked_bytes_left_ -= std::ssize(message.payload);
    if (message.priority != marker_priority) window().remember(message, message.enqueued_at);
  }

  void read_sequences() {
    replica_.highest_sequences([self = shared_from_this()](auto highest) {
      self->found_.highest = std::move(highest);
      self->done_(std::move(self->found_));
    });
  }

  void read(const cluster::IdRanges& ids, void (InheritanceReader::*take)(const cluster::Message&),
            void (InheritanceReader::*go_on)(cluster::MessageId after)) {
    replica_.read(
        ids, bytes_per_read,
        [self = shared_from_this(), take, go_on, last = ids.back().last()](const cluster::Messages& messages) {
          for (const cluster::Message& message : messages) std::invoke(take, self, message);
          std::invoke(go_on, self, messages.empty() ? last : messages.back().id);
        });
  }

  DedupWindow& window() {
    if (!found_.window) found_.window = std::make_unique<DedupWindow>();
    return *found_.window;
  }

  cluster::Replica& replica_;
  std::function<void(Inheritance)> done_;
  cluster::IdSet markers_;
  cluster::MessageId last_window_marker_;
  std::int64_t unmarked_bytes_left_;
  Inheritance found_;
};

}  // namespace

void read_inheritance(cluster::Replica& replica, const QueueSettings& settings, std::function<void(Inheritance)> done) {
  std::make_shared<InheritanceReader>(replica, settings, std::move(done))->read_markers({});
}

}  // namespace warren::server
