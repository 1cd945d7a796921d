// The methods that open and close connections and channels.
#pragma once

#include <cstdint>
#include <string_view>

#include "server/amqp/codec/method_codec.hpp"

namespace warren::server::amqp {

template <MethodId Id>
struct Close {
  static constexpr MethodId id = Id;
  std::uint16_t code = 0;
  std::string_view text;
  MethodId cause = 0;

  void fields(auto& visit) { visit(code, text, cause); }
};

template <MethodId Id>
struct Tune {
  static constexpr MethodId id = Id;
  std::uint16_t channel_max = 0;
  std::uint32_t frame_max_bytes = 0;
  std::uint16_t heartbeat_seconds = 0;

  void fields(auto& visit) { visit(channel_max, frame_max_bytes, heartbeat_seconds); }
};

template <MethodId Id>
struct Flow {
  static constexpr MethodId id = Id;
  bool active = false;

  void fields(auto& visit) { visit(active); }
};

struct ConnectionStart {
  static constexpr MethodId id = method_id(10, 10);
  std::uint8_t major = 0;
  std::uint8_t minor = 0;
  FieldTable server_properties;
  LongString mechanisms;
  LongString locales;

  void fields(auto& visit) { visit(major, minor, server_properties, mechanisms, locales); }
};

struct ConnectionStartOk {
  static constexpr MethodId id = method_id(10, 11);
  FieldTable client_properties;
  std::string_view mechanism;
  LongString response;
  std::string_view locale;

  void fields(auto& visit) { visit(client_properties, mechanism, response, locale); }
};

using ConnectionTune = Tune<method_id(10, 30)>;
using ConnectionTuneOk = Tune<method_id(10, 31)>;

struct ConnectionOpen {
  static constexpr MethodId id = method_id(10, 40);
  std::string_view vhost;
  std::string_view capabilities;
  bool insist = false;

  void fields(auto& visit) { visit(vhost, capabilities, insist); }
};

struct ConnectionOpenOk {
  static constexpr MethodId id = method_id(10, 41);
  std::string_view reserved;

  void fields(auto& visit) { visit(reserved); }
};

using ConnectionClose = Close<method_id(10, 50)>;
using ConnectionCloseOk = EmptyMethod<method_id(10, 51)>;

struct ConnectionBlocked {
  static constexpr MethodId id = method_id(10, 60);
  std::string_view reason;

  void fields(auto& visit) { visit(reason); }
};

using ConnectionUnblocked = EmptyMethod<method_id(10, 61)>;

struct ConnectionUpdateSecret {
  static constexpr MethodId id = method_id(10, 70);
  LongString secret;
  std::string_view reason;

  void fields(auto& visit) { visit(secret, reason); }
};

using ConnectionUpdateSecretOk = EmptyMethod<method_id(10, 71)>;

struct ChannelOpen {
  static constexpr MethodId id = method_id(20, 10);
  std::string_view reserved;

  void fields(auto& visit) { visit(reserved); }
};

struct ChannelOpenOk {
  static constexpr MethodId id = method_id(20, 11);
  LongString reserved;

  void fields(auto& visit) { visit(reserved); }
};

using ChannelFlow = Flow<method_id(20, 20)>;
using ChannelFlowOk = Flow<method_id(20, 21)>;
using ChannelClose = Close<method_id(20, 40)>;
using ChannelCloseOk = EmptyMethod<method_id(20, 41)>;

struct AccessRequest {
  static constexpr MethodId id = method_id(30, 10);
  std::string_view realm;
  std::uint8_t rights = 0;

  void fields(auto& visit) { visit(realm, rights); }
};

struct AccessRequestOk {
  static constexpr MethodId id = method_id(30, 11);
  std::uint16_t ticket = 0;

  void fields(auto& visit) { visit(ticket); }
};

}  // namespace warren::server::amqp
