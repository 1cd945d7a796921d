// Checking and starting a migration. A start is a check that goes on to act.
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "server/access/authenticator.hpp"
#include "server/definitions/import.hpp"
#include "server/migration/report.hpp"
#include "server/node/node.hpp"
#include "web/api/migration/steps.hpp"
#include "web/url.hpp"

namespace warren::web {
namespace {

namespace migration = server::migration;

class MigrationStart : public std::enable_shared_from_this<MigrationStart> {
 public:
  MigrationStart(Context& context, server::Actor actor, OldBroker broker, migration::Record record, bool is_repeat)
      : context_(context),
        actor_(std::move(actor)),
        broker_(std::move(broker)),
        record_(std::move(record)),
        is_repeat_(is_repeat) {}

  void check(const Reply& reply) {
    using Self = MigrationStart;
    run({&Self::fetch_definitions, &Self::survey, &Self::make_report, &Self::look_for_listener}, reply);
  }

  // The record comes before the users, so that whatever becomes of this node, a cancel can find them.
  void start(const Reply& reply) {
    using Self = MigrationStart;
    run({&Self::fetch_definitions, &Self::survey, &Self::make_report, &Self::store_record, &Self::make_users,
         &Self::try_users, &Self::import, &Self::make_shovels},
        reply);
  }

 private:
  using Member = void (MigrationStart::*)(const Completion<>&);

  void run(const std::vector<Member>& members, const Reply& reply) {
    const auto self = shared_from_this();
    std::vector<MigrationStep> steps;
    steps.reserve(members.size());
    for (const Member member : members) {
      steps.emplace_back([self, member](const Completion<>& next) { ((*self).*member)(next); });
    }
    run_in_turn(context_, std::move(steps), [self, reply](const Result<>& result) {
      result ? reply.json(self->report_) : self->give_up(result.error(), reply);
    });
  }

  // A first start that fails before its import leaves nothing behind.
  void give_up(Error error, const Reply& reply) {
    if (!undoes_on_failure_) return reply.fail(error);
    dismantle_migration(context_, broker_, record_, actor_, false,
                        [error, reply](const Result<std::vector<std::string>>& warnings) mutable {
                          if (!warnings) error.message += " Cancel the migration to remove what it made.";
                          if (warnings && !warnings->empty()) error.message += " " + warnings->front();
                          reply.fail(error);
                        });
  }

  void fetch_definitions(const Completion<>& next) {
    broker_.call("GET", "definitions", {}, [this, next](Result<Json> definitions) {
      if (!definitions) return next(definitions.error());
      definitions_ = *std::move(definitions);
      next(check_same_broker());
    });
  }

  // Another URL may be that of another node of the same cluster, which then has the migration's user.
  Result<> check_same_broker() {
    const auto is_manager = [&](const Json& user) {
      return migration::text_at(user, "name") == record_.manager().user;
    };
    if (is_repeat_ && record_.url != broker_.url() &&
        std::ranges::none_of(migration::items_of(migration::field_at(definitions_, "users")), is_manager)) {
      return Error{ErrorCode::PreconditionFailed,
                   fmt::format("A migration from {} is under way. Finish or cancel it first.", record_.url)};
    }
    record_.url = broker_.url();
    return {};
  }

  void survey(const Completion<>& next) {
    broker_.survey(record_, [this, next](Result<migration::Survey> survey) {
      if (!survey) return next(survey.error());
      survey_ = *std::move(survey);
      next(settle_amqp_urls());
    });
  }

  Result<> settle_amqp_urls() {
    if (record_.amqp_urls.empty()) {
      const auto derived = migration::derive_amqp_url(survey_, broker_.host(), broker_.speaks_tls());
      WARREN_TRY(derived);
      record_.amqp_urls = {*derived};
    }
    for (std::string& url : record_.amqp_urls) {
      auto complete = migration::complete_amqp_url(url, record_.ca_file);
      WARREN_TRY(complete);
      url = *std::move(complete);
    }
    return {};
  }

  void make_report(const Completion<>& next) {
    selection_ = migration::select_definitions(definitions_, context_.node.metadata().snapshot());
    auto report = migration::report_on(survey_, selection_, context_.node.metadata(), actor_);
    if (!report) return next(report.error());
    report_ = *std::move(report);
    report_["source"] = {{"url", record_.url},
                         {"amqp_urls", record_.amqp_urls},
                         {"product", survey_.product},
                         {"version", survey_.version},
                         {"cluster_name", survey_.cluster_name}};
    report_["take_all"] = record_.takes_all;
    report_["problems"] = Json::array();
    next({});
  }

  // A check makes no user, and does not send the operator's password to a port that may lack TLS.
  void look_for_listener(const Completion<>& next) {
    probe_amqp(context_, record_.amqp_urls.front(), [this, next](const Result<>& reached) {
      if (!reached) report_["problems"].push_back(reached.error().message);
      next({});
    });
  }

  // The condition stops the second of two starts at once, and one that a finish has overtaken.
  void store_record(const Completion<>& next) {
    for (const auto& [name, queue] : survey_.queues) vhosts_.insert(name.vhost);
    record_.vhosts.insert(vhosts_.begin(), vhosts_.end());
    server::Precondition precondition;
    (is_repeat_ ? precondition.if_match : precondition.if_none_match) = {"*"};
    context_.node.metadata().submit_if(
        precondition, server::SetGlobalParameter{std::string(migration::record_parameter), record_.to_json()}, {actor_},
        context_.executor, [this, next](const Result<server::Outcome>& stored) {
          undoes_on_failure_ = stored && !is_repeat_;
          next(stored ? Result<>() : stored.error());
        });
  }

  void make_users(const Completion<>& next) {
    std::vector<MigrationStep> steps;
    const auto put = [&](std::string path, Json body) {
      steps.emplace_back([this, path = std::move(path), body = std::move(body)](const Completion<>& then) {
        broker_.call("PUT", path, body, [then](const Result<Json>& made) { then(made ? Result<>() : made.error()); });
      });
    };
    // To set a password again would only cost the old broker a hash for each vhost.
    std::set<std::string> existing;
    for (const Json& user : migration::items_of(migration::field_at(definitions_, "users")))
      existing.insert(migration::text_at(user, "name"));
    const auto put_user = [&](const migration::Login& login, const char* tags) {
      if (!existing.contains(login.user))
        put("users/" + percent_encode(login.user), {{"password", login.password}, {"tags", tags}});
    };
    put_user(record_.manager(), "administrator");
    for (const std::string& vhost : vhosts_) {
      const migration::Login reader = record_.reader(vhost);
      put_user(reader, "");
      put(fmt::format("permissions/{}/{}", percent_encode(vhost), percent_encode(reader.user)),
          {{"configure", "^$"}, {"write", "^$"}, {"read", ".*"}});
    }
    run_in_turn(context_, std::move(steps), next);
  }

  // Only the broker that has just made the reader admits it, so this also shows that both addresses are one broker's.
  void try_users(const Completion<>& next) {
    if (context_.node.metadata().read()->user(record_.manager().user)) {
      return next(Error{ErrorCode::Invalid, "That URL is this cluster's own. Give the old broker's."});
    }
    const auto as_manager = OldBroker::of(context_, record_);
    if (!as_manager) return next(as_manager.error());
    as_manager->call("GET", "whoami", {}, [this, next](const Result<Json>& admitted) {
      if (!admitted) {
        return next(Error{admitted.error().code,
                          "The old broker must admit the users of its own database. " + admitted.error().message});
      }
      vhosts_.empty() ? next({}) : probe_amqp(context_, record_.source_uris(*vhosts_.begin()).front(), next);
    });
  }

  void import(const Completion<>& next) {
    undoes_on_failure_ = false;
    const auto hash = [&node = context_.node, &home = context_.executor](std::string password, auto done) {
      node.authenticator().hash(std::move(password), home, std::move(done));
    };
    server::import_definitions(
        context_.node.metadata(), selection_.file, {.actor = actor_, .hash_password = hash},
        {context_.executor, context_.node.imports()},
        [next](const Result<server::ImportReport>& imported) { next(imported ? Result<>() : imported.error()); });
  }

  void make_shovels(const Completion<>& next) {
    const server::Catalog catalog = context_.node.metadata().snapshot();
    const auto stored = migration::Record::in(catalog);
    if (!stored || stored->id != record_.id) {
      return next(Error{ErrorCode::Conflict, "The migration was finished or cancelled meanwhile."});
    }
    auto commands = migration::shovel_changes(migration::Plan::of(survey_, catalog), record_, catalog);
    commands.insert(commands.begin(),
                    server::SetGlobalParameter{std::string(migration::ledger_parameter), selection_.ledger});
    commands.push_back(migration_event(record_, actor_, "started"));
    submit_in_batches(context_, actor_, std::move(commands), next);
  }

  Context& context_;
  const server::Actor actor_;
  const OldBroker broker_;
  migration::Record record_;
  const bool is_repeat_;
  bool undoes_on_failure_ = false;
  Json definitions_;
  migration::Survey survey_;
  migration::Selection selection_;
  std::set<std::string> vhosts_;  // Those that have queues now.
  Json report_;
};

// What the body leaves out stays as the migration under way has it. Without a URL, that includes the login.
Result<std::shared_ptr<MigrationStart>> read_migration_start(Context& context, const Request& request) {
  WARREN_TRY(check_may_migrate(context));
  const auto body = request.json();
  WARREN_TRY(body);
  const auto stored = migration::Record::in(*context.node.metadata().read());
  migration::Record record =
      stored.value_or(migration::Record{text::to_hex(crypto::random_bytes(4)), text::to_hex(crypto::random_bytes(32))});

  const auto url = text_field(*body, "url", "");
  const auto user = text_field(*body, "user", "");
  const auto password = text_field(*body, "password", "");
  const auto ca_file = text_field(*body, "ca_file", record.ca_file);
  const auto amqp_urls = tags_field(*body, "amqp_urls");
  const auto takes_all = bool_field(*body, "take_all", false);
  for (const auto* field : {&url, &user, &password, &ca_file}) WARREN_TRY(*field);
  WARREN_TRY(amqp_urls);
  WARREN_TRY(takes_all);
  if (url->empty() ? !stored : user->empty()) {
    return Error{ErrorCode::Invalid, "Give the old broker's management URL, and an administrator's login there."};
  }
  record.ca_file = *ca_file;
  record.takes_all = *takes_all;
  if (*amqp_urls) record.amqp_urls = **amqp_urls;

  forget_outward_tls(context);
  auto broker =
      url->empty() ? OldBroker::of(context, record) : OldBroker::at(context, *url, *ca_file, {*user, *password});
  WARREN_TRY(broker);
  // The address that was derived from one node's URL says nothing of another's.
  if (broker->url() != record.url && !*amqp_urls) record.amqp_urls.clear();
  return std::make_shared<MigrationStart>(context, request.caller.actor(), *std::move(broker), std::move(record),
                                          stored.has_value());
}

}  // namespace

Result<> check_migration(Context& context, const Request& request, Reply reply) {
  const auto job = read_migration_start(context, request);
  WARREN_TRY(job);
  (*job)->check(reply);
  return {};
}

Result<> start_migration(Context& context, const Request& request, Reply reply) {
  const auto job = read_migration_start(context, request);
  WARREN_TRY(job);
  (*job)->start(reply);
  return {};
}

}  // namespace warren::web
