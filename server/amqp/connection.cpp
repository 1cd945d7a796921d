#include "server/amqp/connection.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"

namespace warren::server::amqp {
namespace {

// A connection is not read while queues owe it answers for more than this. Once the whole loop is owed much, each
// connection gets only enough to keep moving.
constexpr std::uint64_t unanswered_max_bytes = 4 << 20;
constexpr std::uint64_t unanswered_crowded_bytes = 16 << 10;
constexpr std::uint64_t loop_unanswered_max_bytes = 24 << 20;

constexpr std::size_t backlog_max_bytes = 1 << 20;
constexpr Duration close_answer_max = 1s;
constexpr Duration last_words_max = 30s;
constexpr int beats_per_interval = 2;
constexpr int silent_beats_max = 2 * beats_per_interval;

}  // namespace

Connection::Connection(Loop& home, StreamPtr stream, ConnectionRef id, std::optional<std::string> refusal)
    : Session(home, *stream, id),
      stream_(std::move(stream)),
      connected_at_(home.executor.wall_time()),
      refusal_(std::move(refusal)),
      tuning_{.frame_max_bytes = frame_min_bytes},
      channels_(*this),
      batch_end_(home.executor, [this] { end_batch(); }),
      heartbeat_(home.executor),
      deadline_(home.executor) {
  deadline_.start(loop.settings.handshake_timeout, [this] {
    log::debug("dropped connection {}: it did not finish its handshake in time", name());
    drop();
  });
  stream_->start(*this);
}

Connection::~Connection() {
  if (!tally) return;
  tally->received_bytes += received_bytes_;
  tally->sent_bytes += output.sent_bytes();
  ++loop.churn.connections_closed;
}

std::size_t Connection::on_bytes(std::string_view bytes) {
  silent_beats_ = 0;
  batch_end_.request();
  std::size_t used = phase_ == Phase::AwaitingHeader ? read_header(bytes) : 0;
  update_reading();
  if (phase_ != Phase::AwaitingHeader) used += read_frames(bytes.substr(used));
  received_bytes_ += used;
  ++reads_;
  return used;
}

std::size_t Connection::read_frames(std::string_view bytes) {
  std::string_view rest = bytes;
  const char* last_method = nullptr;
  while (reading_ && !rest.empty()) {
    if (framing_lost_ || phase_ == Phase::Ended) return bytes.size();

    // Like RabbitMQ, this forgives a client that does not count a frame's own eight bytes.
    Frame frame;
    const FrameStatus status = parse_frame(rest, tuning_.frame_max_bytes, frame);
    if (status == FrameStatus::Incomplete) break;
    if (status != FrameStatus::Complete) {
      lose_framing(status, frame, rest);
      continue;
    }
    if (!loop.alarm || !blocks_at(frame)) {
      if (frame.type == FrameType::Method) last_method = rest.data();
      rest.remove_prefix(frame.size());
      on_frame(frame);
      if (frame.type == FrameType::Body && last_method && phase_ == Phase::Open) {
        channels_.take_repeats(frame.channel, {last_method, rest.data()}, rest);
        last_method = nullptr;
      }
    }
    if (phase_ != Phase::Open || blocked_ || overloaded()) update_reading();
  }
  return bytes.size() - rest.size();
}

void Connection::on_frame(const Frame& frame) {
  const bool for_channel = frame.type >= FrameType::Method && frame.type <= FrameType::Body;
  if (for_channel && frame.channel != 0 && phase_ == Phase::Open) return channels_.on_frame(frame);
  if (frame.channel == 0 && frame.type == FrameType::Method) return on_control_method(frame.payload);
  if ((frame.channel == 0 && frame.type == FrameType::Heartbeat) || phase_ > Phase::Open) return;

  const auto type = static_cast<unsigned>(frame.type);
  if (!for_channel && frame.type != FrameType::Heartbeat) {
    return abort({ReplyCode::FrameError, fmt::format("type {}: unknown_frame", type)});
  }
  abort({ReplyCode::UnexpectedFrame, fmt::format("type {} on channel {}", type, frame.channel)});
}

void Connection::on_control_method(std::string_view payload) {
  const MethodId method = method_of(payload);
  if (method == ConnectionClose::id) return phase_ == Phase::Closing ? answer_close() : wind_down();
  if (method == ConnectionCloseOk::id && phase_ == Phase::Closing) return end();
  if (phase_ < Phase::Open) return on_opening_method(payload);
  if (phase_ != Phase::Open) return;

  // Passwords do not expire, so there is nothing to renew.
  if (method == ConnectionUpdateSecret::id) return output.send(0, ConnectionUpdateSecretOk{});
  abort({ReplyCode::ChannelError, "unexpected method in connection state running", method});
}

// What follows is read and thrown away: closing with input unread would reset the socket and lose the explanation.
void Connection::lose_framing(FrameStatus status, const Frame& frame, std::string_view bytes) {
  framing_lost_ = true;
  const std::string cause =
      status == FrameStatus::TooLarge
          ? fmt::format("frame_too_large,{},{}", load_number<std::uint32_t>(bytes.data() + 3),
                        tuning_.frame_max_bytes - frame_overhead_bytes)
          : fmt::format("invalid_frame_end_marker,{}", static_cast<unsigned char>(bytes[frame.size() - 1]));
  abort({ReplyCode::FrameError, fmt::format("type {}: {{{}}}", static_cast<unsigned>(frame.type), cause)});
}

bool Connection::blocks_at(const Frame& frame) {
  if (!loop.alarm || phase_ != Phase::Open) return false;
  if (frame.type != FrameType::Method || method_of(frame.payload) != BasicPublish::id) return false;
  blocked_ = true;
  if (traits.hears_blocked) output.send(0, ConnectionBlocked{*loop.alarm});
  spare_memory();  // The message that was arriving when the alarm rose may have made a transaction large.
  return true;
}

void Connection::spare_memory() {
  const bool low = loop.alarm && loop.alarm->find("memory") != std::string::npos;
  if (low && phase_ == Phase::Open) channels_.give_up_transactions();
}

bool Connection::is_owed_much() const {
  const bool crowded = loop.unanswered_bytes > loop_unanswered_max_bytes;
  return unanswered_bytes > (crowded ? unanswered_crowded_bytes : unanswered_max_bytes);
}

bool Connection::overloaded() const { return is_owed_much() || channels_.backlog_bytes() > backlog_max_bytes; }

void Connection::update_reading() {
  bool read = phase_ != Phase::Checking;
  if (phase_ == Phase::Open) read = !blocked_ && !overloaded() && !output.flooded() && loop.serving();
  if (std::exchange(reading_, read) == read) return;
  read ? stream_->resume_reading() : stream_->pause_reading();
}

void Connection::reconsider() {
  spare_memory();
  if (phase_ == Phase::Open && blocked_ && !loop.alarm) {
    blocked_ = false;
    if (traits.hears_blocked) output.send(0, ConnectionUnblocked{});
  }
  if (channels_.backlog_bytes() > 0) channels_.wake_all();
  if (!reading_ || channels_.backlog_bytes() > 0) batch_end_.request();
}

void Connection::wake(std::uint16_t channel) {
  channels_.wake(channel);
  batch_end_.request();
}

void Connection::on_drained() {
  output.on_drained();
  if (std::exchange(awaits_drain, false)) channels_.wake_all();
  reconsider();
}

void Connection::end_batch() {
  if (phase_ == Phase::Ended) return;
  const bool serving = channels_.backlog_bytes() == 0 || loop.serving();
  channels_.end_batch([this, serving] {
    const bool must_wait = phase_ == Phase::Open && is_owed_much();  // A client's last words never do.
    awaits_answers_ = awaits_answers_ || must_wait;
    return serving && !output.flooded() && !must_wait;
  });
  if (!is_owed_much() && std::exchange(awaits_answers_, false)) channels_.wake_all();
  if (phase_ == Phase::WindingDown && channels_.empty()) let_go(lifetime_.guard([this] { answer_close(); }));
  update_reading();
  output.flush();
}

// Counting beats instead of reading the clock means that a node that was frozen does not blame its clients.
void Connection::beat() {
  if (output.sent_bytes() == sent_at_last_beat_) output.send_heartbeat();
  output.flush();
  sent_at_last_beat_ = output.sent_bytes();

  // A client that is not being read cannot be heard, and one that has asked to close need say no more.
  silent_beats_ = reading_ && phase_ == Phase::Open ? silent_beats_ + 1 : 0;
  if (silent_beats_ > silent_beats_max) {
    log::warning("dropped connection {}: it missed its heartbeats, due every {} s", name(), tuning_.heartbeat_seconds);
    return drop();
  }
  heartbeat_.start(Milliseconds(1s) * tuning_.heartbeat_seconds / beats_per_interval, [this] { beat(); });
}

void Connection::abort(const Fault& fault) {
  if (phase_ >= Phase::Closing) return;
  if (phase_ == Phase::AwaitingHeader) return drop();
  if (phase_ == Phase::WindingDown) return answer_close();

  const std::string reason = fault.text();
  const auto level = fault.code == ReplyCode::ConnectionForced ? log::Level::Debug : log::Level::Warning;
  if (log::enabled(level)) log::write(level, text::printable(fmt::format("closed connection {}: {}", name(), reason)));
  phase_ = Phase::Closing;
  let_go([] {});
  output.send(0, ConnectionClose{static_cast<std::uint16_t>(fault.code), reason, fault.cause});
  heartbeat_.cancel();
  deadline_.start(close_answer_max, [this] { end(); });
  batch_end_.request();
}

void Connection::wind_down() {
  if (phase_ == Phase::WindingDown) return;
  phase_ = Phase::WindingDown;
  channels_.wind_down();
  deadline_.start(last_words_max, [this] { answer_close(); });
}

void Connection::answer_close() {
  if (phase_ == Phase::Ended) return;
  output.send(0, ConnectionCloseOk{});
  end();
}

// `done` follows when the exclusive queues are gone, so that a client may declare them again as soon as it has closed.
void Connection::let_go(Task done) {
  if (std::exchange(let_go_, true)) return;
  channels_.release();
  census_entries_.clear();
  owns_queues ? loop.delete_owned_queues(reference, std::move(done)) : done();
}

void Connection::end() {
  phase_ = Phase::Ended;
  let_go([] {});
  heartbeat_.cancel();
  deadline_.start(last_words_max, [this] { drop(); });
  output.flush();
  stream_->finish();
}

void Connection::drop() {
  phase_ = Phase::Ended;
  let_go([] {});
  heartbeat_.cancel();
  deadline_.cancel();
  loop.forget(reference.connection);
}

void Connection::on_closed(std::error_code cause) {
  if (phase_ == Phase::Open) {
    log::info("connection {} ended without connection.close{}", name(), cause ? ": " + cause.message() : "");
  }
  drop();
}

std::string Connection::name() const { return stream_->info().remote.text() + " -> " + stream_->info().local.text(); }

std::string_view Connection::state() const {
  if (phase_ != Phase::Open) return "closing";
  if (loop.alarm) return blocked_ ? "blocked" : "blocking";
  return reading_ ? "running" : "flow";
}

ConnectionReport Connection::report() const {
  const StreamInfo& info = stream_->info();
  ConnectionReport report{.id = reference.connection,
                          .name = name(),
                          .state = std::string(state()),
                          .user = user,
                          .vhost = vhost,
                          .mechanism = mechanism_,
                          .local = info.local,
                          .remote = info.remote,
                          .tls = info.tls,
                          .connected_at = connected_at_,
                          .heartbeat_seconds = tuning_.heartbeat_seconds,
                          .channel_max = tuning_.channel_max,
                          .frame_max_bytes = tuning_.frame_max_bytes,
                          .received_bytes = received_bytes_,
                          .sent_bytes = output.sent_bytes(),
                          .unsent_bytes = output.unsent_bytes(),
                          .reads = reads_,
                          .writes = output.writes()};
  if (auto properties = decode_table(client_properties_)) report.client_properties = std::move(*properties);
  channels_.for_each([&](const Channel& channel) {
    if (!channel.closed()) report.channels.push_back(channel.report());
  });
  return report;
}

void Connection::add_to(VhostTraffic& traffic) const {
  if (is_open()) ++traffic.connections;
  traffic.received_bytes += received_bytes_;
  traffic.sent_bytes += output.sent_bytes();
  channels_.for_each([&](const Channel& channel) {
    if (!channel.closed()) ++traffic.channels;
    traffic.consumers += channel.consumer_count();
    traffic.counters += channel.counters();
  });
}

}  // namespace warren::server::amqp
