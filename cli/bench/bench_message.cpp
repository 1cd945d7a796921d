#include "cli/bench/bench_message.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "server/amqp/codec/basic_methods.hpp"
#include "server/message/properties.hpp"

namespace warren::cli {
namespace amqp = server::amqp;
namespace {

// Marks the places for a message's id. No queue's name can hold it, since a command line has no zero bytes.
constexpr std::string_view id_mark{"\0its id\0", 8};

// What a framework with tracing sends.
std::string application_properties(server::Properties properties) {
  using server::FieldValue;
  const std::string message_id = fmt::format("{}-52d7-4c03-b1e8-64f09a3d7c25", id_mark);
  const std::string trace = fmt::format("00-7d1c5e0b92a84f36c0de41b7{}-5a3e9c17d48b206f-01", id_mark);
  properties.content_type = "application/json";
  properties.message_id = message_id;
  properties.timestamp = 1'800'000'000;
  return properties.encode_with(
      {{"traceparent", FieldValue::text(trace)}, {"__TypeId__", FieldValue::text("billing.InvoiceCreated")}});
}

}  // namespace

void BenchMessage::encode(const BenchPlan& plan, const std::string& queue, std::uint32_t frame_max_bytes) {
  constexpr std::size_t content_header_bytes = 12;
  const server::Properties plain{.delivery_mode = static_cast<std::uint8_t>(plan.persistent ? 2 : 1)};
  const std::string properties = plan.varied ? application_properties(plain) : plain.encode();
  const std::string key = plan.varied ? fmt::format("{}.issued.{}", queue, id_mark) : queue;
  amqp::put_method(frames_, amqp::Client::message_channel,
                   amqp::BasicPublish{.exchange = plan.varied ? varied_exchange : "", .routing_key = key});
  stamp_offset_ =
      frames_.size() + amqp::frame_overhead_bytes + content_header_bytes + properties.size() + amqp::frame_head_bytes;
  amqp::put_content(frames_, amqp::Client::message_channel, properties, std::string(plan.body_bytes, 'x'),
                    frame_max_bytes);

  const std::string_view head = frames_.view().substr(0, stamp_offset_);
  for (std::size_t at = head.find(id_mark); at != std::string_view::npos; at = head.find(id_mark, at + 1)) {
    id_offsets_.push_back(at);
  }
}

std::string_view BenchMessage::stamped(const BenchStamp& stamp) {
  std::memcpy(frames_.data() + stamp_offset_, &stamp, sizeof stamp);
  if (id_offsets_.empty()) return frames_.view();

  std::array<char, id_mark.size()> id{};
  fmt::format_to(id.data(), "{:08x}", static_cast<std::uint32_t>(stamp.number));
  for (const std::size_t offset : id_offsets_) std::memcpy(frames_.data() + offset, id.data(), id.size());
  return frames_.view();
}

}  // namespace warren::cli
