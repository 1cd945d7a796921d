// One client's AMQP connection. It cuts the stream into frames for the channels, and decides when to stop reading.
// connection_opening.cpp holds the steps of the handshake.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "base/network.hpp"
#include "server/amqp/census.hpp"
#include "server/amqp/channel_table.hpp"
#include "server/amqp/session.hpp"

namespace warren::server::amqp {

class Connection final : public Session, private StreamHandler {
 public:
  // With a refusal, the client is told that in place of a greeting.
  Connection(Loop& home, StreamPtr stream, ConnectionRef id, std::optional<std::string> refusal);
  ~Connection() override;

  void abort(const Fault& fault) override;

  // After something outside the connection has changed whether it may go on: an alarm, or the node's lease.
  void reconsider();

  bool is_open() const { return phase_ == Phase::Open || phase_ == Phase::WindingDown; }
  ConnectionReport report() const;
  void add_to(VhostTraffic& traffic) const;

 private:
  enum class Phase : std::uint8_t {
    AwaitingHeader,
    AwaitingLogin,
    Checking,  // The login or the limits. Nothing is read meanwhile.
    AwaitingTuning,
    AwaitingOpen,
    Open,
    WindingDown,  // The client has asked to close, and its channels are finishing.
    Closing,      // The client has been sent connection.close, and all but its answer is ignored.
    Ended,        // All is ignored, and the stream closes once it has sent what it has.
  };

  // connection.cpp
  std::size_t on_bytes(std::string_view bytes) override;
  void on_drained() override;
  void on_closed(std::error_code cause) override;
  void wake(std::uint16_t channel) override;
  std::size_t read_frames(std::string_view bytes);
  void on_frame(const Frame& frame);
  void on_control_method(std::string_view payload);
  void lose_framing(FrameStatus status, const Frame& frame, std::string_view bytes);
  bool blocks_at(const Frame& frame);
  void spare_memory();
  bool is_owed_much() const;
  bool overloaded() const;
  void update_reading();
  void end_batch();
  void beat();
  void wind_down();
  void answer_close();
  void let_go(Task done);
  void end();
  void drop();
  std::string name() const;
  std::string_view state() const;

  // connection_opening.cpp
  std::size_t read_header(std::string_view bytes);
  void on_opening_method(std::string_view payload);
  void on(const ConnectionStartOk& method);
  void on(const ConnectionTuneOk& method);
  void on(const ConnectionOpen& method);
  void refuse_login(const Error& error);
  void check_limits(std::list<Census::Entry>::const_iterator next);
  std::optional<std::uint64_t> limit_for(Census::Kind kind) const;
  void finish_opening();

  const StreamPtr stream_;
  const WallTime connected_at_;
  Phase phase_ = Phase::AwaitingHeader;
  std::optional<std::string> refusal_;
  std::string mechanism_;
  std::string client_properties_;  // Encoded, which is a fraction of the size.
  ConnectionTuneOk tuning_;
  std::list<Census::Entry> census_entries_;
  ChannelTable channels_;

  bool reading_ = true;
  bool blocked_ = false;         // It has published during an alarm.
  bool awaits_answers_ = false;  // Frames that were held back wait for the queues to catch up.
  bool framing_lost_ = false;
  bool let_go_ = false;
  std::uint64_t received_bytes_ = 0;
  std::uint64_t reads_ = 0;
  std::uint64_t sent_at_last_beat_ = 0;
  int silent_beats_ = 0;

  Deferred batch_end_;
  Timer heartbeat_;
  Timer deadline_;  // For opening, and for closing.
  Lifetime lifetime_;
};

}  // namespace warren::server::amqp
