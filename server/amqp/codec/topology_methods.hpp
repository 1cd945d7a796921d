// The methods that make and delete exchanges, queues and bindings.
#pragma once

#include <cstdint>
#include <string_view>

#include "server/amqp/codec/method_codec.hpp"

namespace warren::server::amqp {

template <MethodId Id>
struct ExchangeBinding {
  static constexpr MethodId id = Id;
  std::string_view destination;
  std::string_view source;
  std::string_view routing_key;
  bool no_wait = false;
  FieldTable arguments;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, destination, source, routing_key, no_wait, arguments); }
};

template <MethodId Id>
struct MessageCount {
  static constexpr MethodId id = Id;
  std::uint32_t message_count = 0;

  void fields(auto& visit) { visit(message_count); }
};

struct ExchangeDeclare {
  static constexpr MethodId id = method_id(40, 10);
  std::string_view exchange;
  std::string_view type;
  bool passive = false;
  bool durable = false;
  bool auto_delete = false;
  bool internal = false;
  bool no_wait = false;
  FieldTable arguments;
  std::uint16_t reserved = 0;

  void fields(auto& visit) {
    visit(reserved, exchange, type, passive, durable, auto_delete, internal, no_wait, arguments);
  }
};

using ExchangeDeclareOk = EmptyMethod<method_id(40, 11)>;

struct ExchangeDelete {
  static constexpr MethodId id = method_id(40, 20);
  std::string_view exchange;
  bool if_unused = false;
  bool no_wait = false;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, exchange, if_unused, no_wait); }
};

using ExchangeDeleteOk = EmptyMethod<method_id(40, 21)>;
using ExchangeBind = ExchangeBinding<method_id(40, 30)>;
using ExchangeBindOk = EmptyMethod<method_id(40, 31)>;
using ExchangeUnbind = ExchangeBinding<method_id(40, 40)>;
using ExchangeUnbindOk = EmptyMethod<method_id(40, 51)>;

struct QueueDeclare {
  static constexpr MethodId id = method_id(50, 10);
  std::string_view queue;
  bool passive = false;
  bool durable = false;
  bool exclusive = false;
  bool auto_delete = false;
  bool no_wait = false;
  FieldTable arguments;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, queue, passive, durable, exclusive, auto_delete, no_wait, arguments); }
};

struct QueueDeclareOk {
  static constexpr MethodId id = method_id(50, 11);
  std::string_view queue;
  std::uint32_t message_count = 0;
  std::uint32_t consumer_count = 0;

  void fields(auto& visit) { visit(queue, message_count, consumer_count); }
};

struct QueueBind {
  static constexpr MethodId id = method_id(50, 20);
  std::string_view queue;
  std::string_view exchange;
  std::string_view routing_key;
  bool no_wait = false;
  FieldTable arguments;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, queue, exchange, routing_key, no_wait, arguments); }
};

using QueueBindOk = EmptyMethod<method_id(50, 21)>;

struct QueuePurge {
  static constexpr MethodId id = method_id(50, 30);
  std::string_view queue;
  bool no_wait = false;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, queue, no_wait); }
};

using QueuePurgeOk = MessageCount<method_id(50, 31)>;

struct QueueDelete {
  static constexpr MethodId id = method_id(50, 40);
  std::string_view queue;
  bool if_unused = false;
  bool if_empty = false;
  bool no_wait = false;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, queue, if_unused, if_empty, no_wait); }
};

using QueueDeleteOk = MessageCount<method_id(50, 41)>;

struct QueueUnbind {
  static constexpr MethodId id = method_id(50, 50);
  std::string_view queue;
  std::string_view exchange;
  std::string_view routing_key;
  FieldTable arguments;
  std::uint16_t reserved = 0;

  void fields(auto& visit) { visit(reserved, queue, exchange, routing_key, arguments); }
};

using QueueUnbindOk = EmptyMethod<method_id(50, 51)>;

}  // namespace warren::server::amqp
