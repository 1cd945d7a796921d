#include "web/api/migration/old_broker.hpp"

#include <fmt/core.h>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <list>
#include <map>

#include "base/encodings.hpp"
#include "base/io/tcp_client_networks.hpp"
#include "base/text.hpp"
#include "server/amqp/client/client.hpp"
#include "server/definitions/lenient_json.hpp"
#include "server/migration/fields.hpp"

namespace warren::web {

struct OutwardCalls {
  explicit OutwardCalls(Executor& executor) : http(executor) {}

  struct Probe {
    std::shared_ptr<Network> network;
    std::optional<server::amqp::Client> client;
  };

  // They are kept, so that a page which polls does not load the system's authorities each time.
  std::map<std::optional<ClientTls>, std::shared_ptr<Network>> networks;
  HttpClient http;
  std::list<Probe> probes;
};

namespace {

constexpr Duration old_broker_connect_timeout = 5s;
constexpr Duration old_broker_answer_timeout = 40s;
constexpr std::uint64_t old_broker_answer_max_bytes = 128 << 20;

OutwardCalls& outward_of(Context& context) {
  if (!context.outward) context.outward = std::make_shared<OutwardCalls>(context.executor);
  return *context.outward;
}

Result<std::shared_ptr<Network>> outward_network(Context& context, const std::optional<ClientTls>& tls) {
  auto& networks = outward_of(context).networks;
  if (const auto kept = networks.find(tls); kept != networks.end()) return kept->second;
  auto made = tcp_client_networks()(tls);
  if (!made) return Error{ErrorCode::Invalid, made.error().message};
  return networks[tls] = *made;
}

// Never AccessRefused or Unavailable: those would tell the caller that its own login, or this node, is at fault.
Error old_broker_fault(std::string message) { return {ErrorCode::PreconditionFailed, std::move(message)}; }

}  // namespace

void forget_outward_tls(Context& context) { outward_of(context).networks.clear(); }

Result<OldBroker> OldBroker::at(Context& context, std::string_view url, const std::string& ca_file,
                                server::migration::Login login) {
  // An address copied from the browser ends in the console's own #/page.
  url = text::trim(url);
  if (url.find('@') != std::string_view::npos && url.find('@') < url.find("/#")) {
    return Error{ErrorCode::Invalid, "The old broker's URL must not hold a login. Give the user and password apart."};
  }
  url = url.substr(0, url.find_first_of("#?"));
  const bool has_scheme = url.find("://") != std::string_view::npos;
  const std::string whole = (has_scheme ? "" : "http://") + std::string(url);
  const auto parts = boost::urls::parse_uri(whole);
  const bool secure = parts && parts->scheme_id() == boost::urls::scheme::https;
  if (!parts || (!secure && parts->scheme_id() != boost::urls::scheme::http) || parts->host_address().empty() ||
      (parts->has_port() && parts->port_number() == 0)) {
    return Error{ErrorCode::Invalid, "The old broker's URL must be that of its management API, as http://HOST:15672."};
  }

  OldBroker broker(context, std::move(login));
  std::string& prefix = broker.path_prefix_ = std::string_view(parts->encoded_path());
  while (prefix.ends_with('/')) prefix.pop_back();
  if (prefix.ends_with("/api")) prefix.erase(prefix.rfind('/'));

  const std::uint16_t usual_port = !has_scheme ? 15672 : secure ? 443 : 80;
  const Address address{parts->host_address(), parts->has_port() ? parts->port_number() : usual_port};
  const auto network = outward_network(context, secure ? std::optional(ClientTls{ca_file}) : std::nullopt);
  WARREN_TRY(network);
  broker.url_ = (secure ? "https://" : "http://") + address.text() + prefix;
  broker.server_ = {*network, address, old_broker_connect_timeout, old_broker_answer_timeout,
                    old_broker_answer_max_bytes};
  return broker;
}

Result<OldBroker> OldBroker::of(Context& context, const server::migration::Record& record) {
  return at(context, record.url, record.ca_file, record.manager());
}

void OldBroker::call(const std::string& method, const std::string& path, const Json& body,
                     Completion<Json> done) const {
  const HttpRequest request{
      .method = method,
      .target = path_prefix_ + "/api/" + path,
      .headers = {{"Authorization", "Basic " + text::to_base64(login_.user + ":" + login_.password)},
                  {"Content-Type", "application/json"},
                  {"User-Agent", "warren migrate"}},
      .body = body.is_null() ? "" : to_text(body)};
  const auto read = [self = *this, request, done = std::move(done)](const Result<HttpResponse>& response) {
    if (response) return done(self.read_answer(request, *response));
    done(old_broker_fault(fmt::format("Warren cannot reach {}: {}.", self.url_, response.error().message)));
  };
  outward_of(*context_).http.send(server_, request, read);
}

Result<Json> OldBroker::read_answer(const HttpRequest& request, const HttpResponse& response) const {
  constexpr std::size_t longest_reason = 300;
  const bool succeeded = response.status / 100 == 2;
  if (request.method != "GET" && (succeeded || (request.method == "DELETE" && response.status == 404))) return Json();
  auto answer = server::parse_lenient_json(response.body);
  if (succeeded && answer && answer->is_structured()) return answer;

  const std::string reason = answer ? server::migration::text_at(*answer, "reason").substr(0, longest_reason) : "";
  if (response.status == 401) {
    return old_broker_fault(fmt::format("{} refuses user '{}'{}{}. It takes the password of an administrator there.",
                                        url_, login_.user, reason.empty() ? "" : ": ", reason));
  }
  const char* guess = response.status >= 500 ? "see its log" : "is that the address of a management API";
  return old_broker_fault(fmt::format("{} answered {} to {} {}: {}.", url_, response.status, request.method,
                                      request.target.substr(0, request.target.find('?')),
                                      reason.empty() ? guess : reason));
}

void OldBroker::survey(std::optional<server::migration::Record> own, Completion<server::migration::Survey> done) const {
  using server::migration::Survey;
  struct Gathered {
    Json answers;
    Result<> outcome;
    std::size_t awaited = Survey::questions().size();
  };
  const auto gathered = std::make_shared<Gathered>();
  const auto conclude = [gathered, own = std::move(own), done = std::move(done)] {
    if (!gathered->outcome) return done(gathered->outcome.error());
    done(Survey::read(gathered->answers, own ? &*own : nullptr));
  };
  for (const server::migration::Question& question : Survey::questions()) {
    call("GET", question.path, {}, [gathered, question, conclude, url = url_](Result<Json> answer) {
      // To take some other answer for an empty list would be to say that no message remains.
      if (answer && answer->is_array() == (std::string_view(question.name) == "overview")) {
        answer = old_broker_fault(fmt::format("{} does not list its {} as RabbitMQ does.", url, question.name));
      }
      if (!answer && question.required && gathered->outcome) gathered->outcome = answer.error();
      if (answer) gathered->answers[question.name] = *std::move(answer);
      if (--gathered->awaited == 0) conclude();
    });
  }
}

void probe_amqp(Context& context, const std::string& uri_text, Completion<> done) {
  const auto fail = [done](const std::string& cause) {
    done(
        old_broker_fault(fmt::format("Warren cannot use the old broker's AMQP address: {}. If it has another address "
                                     "for Warren's nodes, give that.",
                                     cause)));
  };
  const auto uri = server::amqp::Uri::parse(uri_text);
  const auto network = uri ? outward_network(context, uri->tls) : uri.error();
  if (!network) return context.executor.post([fail, cause = network.error().message] { fail(cause); });
  if (uri->user.empty()) {
    const auto connected = [done, fail, shown = uri->shown, kept = *network](const StreamPtr&, std::error_code cause) {
      cause ? fail(fmt::format("{}: {}", shown, cause.message())) : done({});
    };
    return (*network)->connect(context.executor, uri->address, old_broker_connect_timeout,
                               context.lifetime.guard(connected));
  }

  auto& probes = outward_of(context).probes;
  const auto probe = probes.emplace(probes.end());
  // A client must not be destroyed from inside its own callback.
  const auto end_then = [&context, &probes, probe](Task next) {
    context.executor.post(context.lifetime.guard([&probes, probe, next = std::move(next)] {
      probes.erase(probe);
      next();
    }));
  };
  const auto on_failure = [end_then, fail](const Error& error) { end_then([fail, error] { fail(error.message); }); };
  probe->network = *network;
  probe->client.emplace(context.executor, **network, server::amqp::Client::Options{*uri, "warren migrate"},
                        server::amqp::Client::Events{on_failure});
  probe->client->open(
      [probe, end_then, done] { probe->client->close([end_then, done] { end_then([done] { done({}); }); }); });
}

}  // namespace warren::web
