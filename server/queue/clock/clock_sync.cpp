#include "server/queue/clock/clock_sync.hpp"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "base/wire.hpp"

namespace warren::server {
namespace {

constexpr const char* clock_topic = "clock";

// A node leads no queue until its clock is set, so until then it asks often.
constexpr Duration clock_interval_until_set = 20ms;
constexpr Duration clock_interval = 1s;

// A reading is uncertain by its round trip, so a slower one is not used.
constexpr Duration reading_timeout = 500ms;

// How long the leader waits for the remaining members once a majority has proposed a time.
constexpr Duration proposal_timeout = 1s;

constexpr Milliseconds least_recorded_change = 500ms;
constexpr Duration clock_write_interval = 1h;
constexpr Duration clock_write_retry_delay = 1min;

}  // namespace

ClockSync::ClockSync(Parts parts)
    : parts_(std::move(parts)), record_(parts_.file.read()), known_past_(record_.written_at), timer_(parts_.executor) {
  parts_.rpc.serve(clock_topic, parts_.executor, [this](NodeId, const std::string&, const NodeRpc::Answer& answer) {
    answer(wire::encode(own_reading()));
  });
}

auto ClockSync::own_reading() const -> Reading {
  if (parts_.clock.is_set()) return {parts_.clock.now(parts_.executor), true, record_.written_at};
  return {std::max(WallTime(), parts_.executor.wall_time() - record_.wall_clock_lead), false, record_.written_at};
}

void ClockSync::advance() {
  const cluster::ClusterViewPtr view = parts_.consensus.view();
  if (view->level < feature::cluster_clock) {
    // A node that is still starting may not have heard yet that the level was raised.
    if (view->service != cluster::Service::Starting) parts_.clock.use_wall_clock();
    return;
  }

  if (!parts_.clock.is_set()) {
    for (const cluster::MemberView& member : view->members) {
      if (member.id != view->self && member.reachable) ask(member.id);
    }
    choose_time(*view);
  } else if (view->leader && view->leader != view->self) {
    ask(view->leader);
  }
  if (parts_.clock.is_set()) update_file();
  timer_.start(!parts_.clock.is_set() && view->leader ? clock_interval_until_set : clock_interval,
               [this] { advance(); });
}

void ClockSync::ask(NodeId node) {
  // The first requests can be lost while the connections open, and a node without a clock must not wait them out.
  if (!asked_.insert(node).second && parts_.clock.is_set()) return;
  const auto on_answer = [this, node, asked_at = parts_.executor.now()](const Result<std::string>& answer) {
    asked_.erase(node);
    const Duration round_trip = parts_.executor.now() - asked_at;
    if (!answer || round_trip > reading_timeout) return;
    if (const auto reading = parts_.rpc.read<Reading>(node, *answer)) on_reading(node, *reading, round_trip);
  };
  parts_.rpc.call(node, clock_topic, {}, reading_timeout, parts_.executor, lifetime_.guard(on_answer));
}

void ClockSync::on_reading(NodeId node, Reading reading, Duration round_trip) {
  const TimePoint now = parts_.executor.now();
  const cluster::ClusterViewPtr view = parts_.consensus.view();
  if (!reading.is_set) {
    known_past_ = std::max(known_past_, reading.last_recorded);
    proposals_[node] = reading.time.time_since_epoch() - now.time_since_epoch();
    if (!parts_.clock.is_set()) choose_time(*view);
    return;
  }
  if (parts_.clock.is_set() && node != view->leader) return;

  // The other node read its clock at some moment of the round trip. A time that fits that is left as it is.
  const WallTime own = own_reading().time;
  const WallTime time = std::clamp(own, reading.time, reading.time + std::chrono::ceil<Milliseconds>(round_trip) + 1ms);
  if (time != own || !parts_.clock.is_set()) parts_.clock.set(time, now);
}

void ClockSync::choose_time(const cluster::ClusterView& view) {
  if (view.leader != view.self) return;
  const TimePoint now = parts_.executor.now();
  std::vector<Duration> offsets{own_reading().time.time_since_epoch() - now.time_since_epoch()};
  bool anyone_missing = false;
  for (const cluster::MemberView& member : view.members) {
    if (member.id == view.self || !member.voter) continue;
    if (const auto proposal = proposals_.find(member.id); proposal != proposals_.end()) {
      offsets.push_back(proposal->second);
    } else if (member.reachable) {
      anyone_missing = true;
    }
  }
  if (2 * std::ssize(offsets) <= std::ranges::count(view.members, true, &cluster::MemberView::voter)) return;
  if (!choosing_since_) choosing_since_ = now;
  if (anyone_missing && now - *choosing_since_ < proposal_timeout) return;

  // Of two middle values it takes the earlier, since a message may expire late but never early. The exception is one
  // that lies before a time that a member has recorded: that clock has plainly gone back.
  std::ranges::sort(offsets);
  const auto time_of = [now](Duration offset) {
    return WallTime(std::chrono::floor<Milliseconds>(now.time_since_epoch() + offset));
  };
  const WallTime earlier = time_of(offsets[(offsets.size() - 1) / 2]);
  parts_.clock.set(earlier >= known_past_ ? earlier : time_of(offsets[offsets.size() / 2]), now);
}

// A wall clock that is behind is not recorded. If it were put right during a restart, making up for it as well would
// move the time forward.
void ClockSync::update_file() {
  const TimePoint now = parts_.executor.now();
  const WallTime time = parts_.clock.now(parts_.executor);
  const ClockRecord record{std::max(0ms, parts_.executor.wall_time() - time), time};
  const bool moved = std::chrono::abs(record.wall_clock_lead - record_.wall_clock_lead) >= least_recorded_change;
  if ((!moved && now < write_due_) || now < write_allowed_) return;

  write_allowed_ = TimePoint::max();
  const auto on_written = lifetime_.guard([this, record, moved](const Result<>& written) {
    write_allowed_ = parts_.executor.now() + (written ? Duration() : clock_write_retry_delay);
    if (!written) return log::warning("cannot record the cluster's time: {}", written.error().message);
    record_ = record;
    write_due_ = parts_.executor.now() + clock_write_interval;
    if (!moved) return;
    log::info("this node's clock is {:.1f} s ahead of the cluster clock, which TTLs use",
              seconds_in(record.wall_clock_lead));
  });
  parts_.disk.post([file = parts_.file, record, &home = parts_.executor, on_written] {
    home.post([tell = on_written, written = file.write(record)]() mutable { tell(written); });
  });
}

}  // namespace warren::server
