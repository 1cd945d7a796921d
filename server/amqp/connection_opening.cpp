// A connection's handshake, from the protocol header to connection.open-ok.
#include <fmt/core.h>

#include <iterator>

#include "base/log.hpp"
#include "base/text.hpp"
#include "server/amqp/connection.hpp"
#include "server/amqp/handshake.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server::amqp {
namespace {

// Older clients of the same protocol announce it as 0-9.
constexpr std::string_view header_of_0_9{"AMQP\1\1\0\x09", 8};

std::string explain_limit(Census::Kind kind, const Session& session, std::uint64_t limit) {
  if (kind == Census::Kind::VhostConnections) {
    return fmt::format("access to vhost '{}' refused for user '{}': connection limit ({}) is reached", session.vhost,
                       session.user, limit);
  }
  if (kind == Census::Kind::UserConnections) {
    return fmt::format("Connection refused for user '{}': user connection limit ({}) is reached", session.user, limit);
  }
  return fmt::format("connection refused: node connection limit ({}) is reached", limit);
}

}  // namespace

std::size_t Connection::read_header(std::string_view bytes) {
  if (bytes.size() < protocol_header.size()) return 0;
  const std::string_view header = bytes.substr(0, protocol_header.size());
  if (header != protocol_header && header != header_of_0_9) {
    log::warning("refused connection {}: {}", name(), explain_foreign_header(header));
    output.send_protocol_header();
    end();
    return bytes.size();
  }

  // Refused before the login, because clients take a failure during the login for a wrong password, and give up.
  phase_ = Phase::AwaitingLogin;
  if (refusal_) {
    abort({ReplyCode::ConnectionForced, *refusal_});
  } else {
    const std::string cluster_name = loop.metadata.read()->cluster_name();
    output.send(0, make_start(loop.settings, cluster_name));
  }
  return header.size();
}

void Connection::on_opening_method(std::string_view payload) {
  const auto expect = [&]<class Method>(std::type_identity<Method>) {
    const MethodId id = method_of(payload);
    if (id != Method::id) return abort({ReplyCode::CommandInvalid, "unexpected method during the handshake", id});
    const auto method = parse_method<Method>(payload);
    if (!method) return abort({ReplyCode::FrameError, "cannot decode the method's arguments", id});
    on(*method);
  };
  if (phase_ == Phase::AwaitingLogin) return expect(std::type_identity<ConnectionStartOk>());
  if (phase_ == Phase::AwaitingTuning) return expect(std::type_identity<ConnectionTuneOk>());
  expect(std::type_identity<ConnectionOpen>());
}

void Connection::on(const ConnectionStartOk& method) {
  mechanism_ = method.mechanism;
  traits = traits_in(method.client_properties);
  Buffer encoded;
  encode_table(method.client_properties, encoded);
  client_properties_ = encoded.view();

  auto credentials = credentials_in(method);
  if (!credentials) return refuse_login(credentials.error());
  user = credentials->user;
  phase_ = Phase::Checking;
  const auto on_verdict = [this](const Result<>& verdict) {
    if (phase_ != Phase::Checking) return;
    if (!verdict) return refuse_login(verdict.error());
    phase_ = Phase::AwaitingTuning;
    output.send(0, make_tune(loop.settings));
    batch_end_.request();
  };
  loop.authenticator.login(std::move(*credentials), stream_->info(), loop.executor, lifetime_.guard(on_verdict));
}

void Connection::refuse_login(const Error& error) {
  if (error.code != ErrorCode::AccessRefused) return abort(Fault::of(error, ConnectionStartOk::id));
  if (!traits.hears_login_failure) return drop();
  abort({ReplyCode::AccessRefused,
         fmt::format("Login was refused using authentication mechanism {}. For details see the broker logfile.",
                     mechanism_)});
}

void Connection::on(const ConnectionTuneOk& method) {
  if (const Result<> sound = check_tuning(method, loop.settings); !sound) {
    return abort(Fault::of(sound.error(), ConnectionTuneOk::id));
  }
  tuning_ = method;
  output.set_frame_max(method.frame_max_bytes);
  channels_.set_channel_max(method.channel_max);
  phase_ = Phase::AwaitingOpen;
  if (method.heartbeat_seconds > 0) beat();
}

void Connection::on(const ConnectionOpen& method) {
  vhost = method.vhost;
  phase_ = Phase::Checking;

  // Counted before the others are asked, so that two who come at once cannot both take the last place.
  census_entries_.emplace_back(loop.census, Census::Subject{Census::Kind::NodeConnections, ""});
  census_entries_.emplace_back(loop.census, Census::Subject{Census::Kind::VhostConnections, vhost});
  census_entries_.emplace_back(loop.census, Census::Subject{Census::Kind::UserConnections, user});
  check_limits(census_entries_.begin());
}

void Connection::check_limits(std::list<Census::Entry>::const_iterator next) {
  if (next == census_entries_.end()) return finish_opening();
  const Census::Kind kind = next->subject().first;
  const auto limit = limit_for(kind);
  if (!limit) return check_limits(std::next(next));

  const auto on_count = [this, next, kind, limit = *limit](const Result<std::uint64_t>& count) {
    if (phase_ != Phase::Checking) return;
    if (*count <= limit) return check_limits(std::next(next));
    abort({ReplyCode::NotAllowed, explain_limit(kind, *this, limit), ConnectionOpen::id});
  };
  if (kind == Census::Kind::NodeConnections) return on_count(loop.census.count_here(next->subject()));
  loop.census.count_everywhere(next->subject(), loop.executor, lifetime_.guard(on_count));
}

std::optional<std::uint64_t> Connection::limit_for(Census::Kind kind) const {
  if (kind == Census::Kind::NodeConnections) {
    return loop.settings.connections_max > 0 ? std::optional(loop.settings.connections_max) : std::nullopt;
  }
  const CatalogGuard catalog = loop.metadata.read();
  const Vhost* its_vhost = catalog->vhost(vhost);
  const User* its_user = catalog->user(user);
  if (!its_vhost || !its_user) return std::nullopt;
  return limit_of(kind == Census::Kind::VhostConnections ? its_vhost->limits : its_user->limits, "max-connections");
}

void Connection::finish_opening() {
  const Result<> allowed = check_vhost_access(*loop.metadata.read(), user, vhost);
  if (!allowed) return abort(Fault::of(allowed.error(), ConnectionOpen::id));

  std::shared_ptr<VhostTally>& shared = loop.tallies[vhost];
  if (!shared) shared = std::make_shared<VhostTally>();
  tally = shared;
  ++loop.churn.connections_opened;
  phase_ = Phase::Open;
  deadline_.cancel();
  output.send(0, ConnectionOpenOk{});
  batch_end_.request();
  log::debug("opened connection {} for user '{}' in vhost '{}'", name(), text::printable(user), text::printable(vhost));
}

}  // namespace warren::server::amqp
