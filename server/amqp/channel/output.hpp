// Writes frames to a client's stream. They leave when the connection flushes, once for each batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/network.hpp"
#include "server/amqp/codec/basic_methods.hpp"
#include "server/message/envelope.hpp"

namespace warren::server::amqp {

class Output {
 public:
  explicit Output(Stream& stream) : stream_(stream) {}

  void set_frame_max(std::uint32_t bytes) { frame_max_bytes_ = bytes; }
  std::uint32_t frame_max_bytes() const { return frame_max_bytes_; }

  template <class Method>
  void send(std::uint16_t channel, Method method) {
    write([&](Buffer& out) { put_method(out, channel, std::move(method)); });
  }
  template <class Method>
  void send(std::uint16_t channel, Method method, const Envelope& content) {
    send(channel, std::move(method));
    write([&](Buffer& out) { put_content(out, channel, content.properties, content.body, frame_max_bytes_); });
  }
  void deliver(std::uint16_t channel, std::string_view consumer_tag, std::uint64_t delivery_tag, bool redelivered,
               const Envelope& content);
  void send_heartbeat();
  void send_protocol_header();

  void flush();
  void on_drained() { delivery_bytes_ = 0; }

  // Whether the client is taking what it is sent, so that its consumers may have more.
  bool keeping_up() const;

  // Whether so many answers lie unread that no more requests should be taken. Deliveries do not count: credit bounds
  // them, and a client may well be unable to read them until it has finished writing.
  bool flooded() const;

  std::uint64_t sent_bytes() const { return sent_bytes_; }
  std::uint64_t writes() const { return writes_; }
  std::size_t unsent_bytes() const { return stream_.unsent_bytes(); }

 private:
  void write(auto&& append) {
    Buffer& out = stream_.outbox();
    const std::size_t before = out.size();
    append(out);
    sent_bytes_ += out.size() - before;
  }

  Stream& stream_;
  std::uint32_t frame_max_bytes_ = frame_min_bytes;
  std::uint64_t sent_bytes_ = 0;
  std::uint64_t writes_ = 0;
  std::uint64_t flushed_bytes_ = 0;
  std::uint64_t delivery_bytes_ = 0;  // At most so much of the outbox is deliveries.
};

}  // namespace warren::server::amqp
