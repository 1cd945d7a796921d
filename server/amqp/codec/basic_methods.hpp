// The methods that move messages, with those of confirms and transactions.
#pragma once

#include <cstdint>
#include <string_view>

#include "server/amqp/codec/method_codec.hpp"

namespace warren::server::amqp {

template <MethodId Id>
struct ConsumerTagged {
  static constexpr MethodId id = Id;
  std::string_view consumer_tag;

  void fields(auto& visit) { visit(consumer_tag); }
};

template <MethodId Id>
struct Recover {
  static constexpr MethodId id = Id;
  bool requeue = false;

  void fields(auto& visit) { visit(requeue); }
};

struct BasicQos {
  static constexpr MethodId id = method_id(60, 10);
  std::uint32_t prefetch_bytes = 0;
  std::uint16_t prefetch_count = 0;
  bool global = false;

  void fields(auto& visit) { visit(prefetch_bytes, prefetch_count, global); }
};

using BasicQosOk = EmptyMethod<method_id(60, 11)>;

struct BasicConsume {
  static constexpr MethodId id = method_id(60, 20);
  std::string_view queue;
  std::string_view consumer_tag;
  bool no_local = false;
  bool no_ack = false;
  bool exclusive = false;
  bool no_wait = false;
  FieldTable arguments;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, queue, consumer_tag, no_local, no_ack, exclusive, no_wait, arguments); }
};

using BasicConsumeOk = ConsumerTagged<method_id(60, 21)>;

struct BasicCancel {
  static constexpr MethodId id = method_id(60, 30);
  std::string_view consumer_tag;
  bool no_wait = false;

  void fields(auto& visit) { visit(consumer_tag, no_wait); }
};

using BasicCancelOk = ConsumerTagged<method_id(60, 31)>;

struct BasicPublish {
  static constexpr MethodId id = method_id(60, 40);
  std::string_view exchange;
  std::string_view routing_key;
  bool mandatory = false;
  bool immediate = false;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, exchange, routing_key, mandatory, immediate); }
};

struct BasicReturn {
  static constexpr MethodId id = method_id(60, 50);
  std::uint16_t code = 0;
  std::string_view text;
  std::string_view exchange;
  std::string_view routing_key;

  void fields(auto& visit) { visit(code, text, exchange, routing_key); }
};

struct BasicDeliver {
  static constexpr MethodId id = method_id(60, 60);
  std::string_view consumer_tag;
  std::uint64_t delivery_tag = 0;
  bool redelivered = false;
  std::string_view exchange;
  std::string_view routing_key;

  void fields(auto& visit) { visit(consumer_tag, delivery_tag, redelivered, exchange, routing_key); }
};

struct BasicGet {
  static constexpr MethodId id = method_id(60, 70);
  std::string_view queue;
  bool no_ack = false;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, queue, no_ack); }
};

struct BasicGetOk {
  static constexpr MethodId id = method_id(60, 71);
  std::uint64_t delivery_tag = 0;
  bool redelivered = false;
  std::string_view exchange;
  std::string_view routing_key;
  std::uint32_t message_count = 0;

  void fields(auto& visit) { visit(delivery_tag, redelivered, exchange, routing_key, message_count); }
};

struct BasicGetEmpty {
  static constexpr MethodId id = method_id(60, 72);
  std::string_view reserved;

  void fields(auto& visit) { visit(reserved); }
};

struct BasicAck {
  static constexpr MethodId id = method_id(60, 80);
  std::uint64_t delivery_tag = 0;
  bool multiple = false;

  void fields(auto& visit) { visit(delivery_tag, multiple); }
};

struct BasicReject {
  static constexpr MethodId id = method_id(60, 90);
  std::uint64_t delivery_tag = 0;
  bool requeue = false;

  void fields(auto& visit) { visit(delivery_tag, requeue); }
};

using BasicRecoverAsync = Recover<method_id(60, 100)>;
using BasicRecover = Recover<method_id(60, 110)>;
using BasicRecoverOk = EmptyMethod<method_id(60, 111)>;

struct BasicNack {
  static constexpr MethodId id = method_id(60, 120);
  std::uint64_t delivery_tag = 0;
  bool multiple = false;
  bool requeue = false;

  void fields(auto& visit) { visit(delivery_tag, multiple, requeue); }
};

struct ConfirmSelect {
  static constexpr MethodId id = method_id(85, 10);
  bool no_wait = false;

  void fields(auto& visit) { visit(no_wait); }
};

using ConfirmSelectOk = EmptyMethod<method_id(85, 11)>;
using TxSelect = EmptyMethod<method_id(90, 10)>;
using TxSelectOk = EmptyMethod<method_id(90, 11)>;
using TxCommit = EmptyMethod<method_id(90, 20)>;
using TxCommitOk = EmptyMethod<method_id(90, 21)>;
using TxRollback = EmptyMethod<method_id(90, 30)>;
using TxRollbackOk = EmptyMethod<method_id(90, 31)>;

}  // namespace warren::server::amqp
