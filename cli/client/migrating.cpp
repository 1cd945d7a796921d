// `warren migrate`, whose steps take another broker over. The node does the work: see web/api/migration.
#include "cli/client/migrating.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/client/client_command.hpp"
#include "cli/client/review.hpp"
#include "cli/serve/rabbitmq_conf.hpp"

namespace warren::cli {
namespace {

// Never an argument, because other users of the machine can read those.
std::string old_broker_password(const Invocation& call) {
  if (call.has("--old-password-file"))
    return must(read_secret(call["--old-password-file"], "password file"), Exit::Usage);
  if (const char* variable = std::getenv("RABBITMQ_PASSWORD")) return variable;
  if (::isatty(STDIN_FILENO) == 0)
    return must(read_secret("-", "old broker's password on the standard input"), Exit::Usage);
  const char* typed = ::getpass(fmt::format("Password of {} on the old broker: ", call["--old-user"]).c_str());
  return typed ? typed : "";
}

nlohmann::json migration_request(const Invocation& call) {
  nlohmann::json body = {{"take_all", call.has("--take-all")}};
  if (call.has("old-url")) {
    body.update({{"url", call["old-url"]}, {"user", call["--old-user"]}, {"password", old_broker_password(call)}});
  }
  if (call.has("--old-amqp")) body["amqp_urls"] = call["--old-amqp"];
  if (call.has("--old-ca")) body["ca_file"] = call["--old-ca"];
  return body;
}

std::string listed_under(std::string_view heading, const nlohmann::json& sentences) {
  if (sentences.empty()) return "";
  std::string lines = fmt::format("\n{}:\n", heading);
  for (const nlohmann::json& sentence : sentences) lines += fmt::format("- {}\n", shown(sentence, ""));
  return lines;
}

std::string table_under(std::string_view heading, const nlohmann::json& rows, const std::vector<Column>& columns) {
  return rows.empty() ? "" : fmt::format("\n{}:\n{}", heading, table(rows, columns));
}

std::string migration_report_text(const nlohmann::json& report, bool started) {
  std::vector<std::string> counts;
  for (const auto& section : report.at("definitions").items()) {
    std::string name = section.key();
    std::ranges::replace(name, '_', ' ');
    if (section.value() != 0) counts.push_back(fmt::format("{} {}", name, section.value().dump()));
  }
  std::string lines =
      fmt::format("From {} {} at {}, with messages over {}\n", shown(report, "/source/product"),
                  shown(report, "/source/version"), shown(report, "/source/url"), shown(report, "/source/amqp_urls"));
  lines += fmt::format("Definitions {}: {}\n", started ? "copied" : "to copy",
                       counts.empty() ? "none" : fmt::format("{}", fmt::join(counts, ", ")));
  lines += fmt::format("Queues {}: {}, which hold {} messages\n", started ? "being carried" : "to carry",
                       shown(report, "/carried/queues"), shown(report, "/carried/messages"));
  if (report.at("carried").at("with_consumers") != 0) {
    lines += fmt::format("Of those with consumers there: {}. {}\n", shown(report, "/carried/with_consumers"),
                         report.at("take_all") == true ? "Warren takes messages alongside the consumers."
                                                       : "Each is left alone until its consumers have gone.");
  }
  const Column vhost{"VHOST", "/vhost"};
  const Column queue{"QUEUE", "/name"};
  const Column why{"WHY", "/reason"};
  return lines + listed_under("Notes on the definitions", report.at("notes")) +
         table_under("Messages that are not carried", report.at("left"),
                     {vhost, queue, {"MESSAGES", "/messages"}, why}) +
         listed_under("What will behave differently", report.at("differences")) +
         listed_under("What Warren lacks", report.at("lacks")) +
         table_under("Queues without mirrors", report.at("unmirrored"), {vhost, queue, why}) +
         listed_under("What would stop a start", report.at("problems"));
}

nlohmann::json translated_conf(const std::string& file) {
  const auto conf = translate_rabbitmq_conf(must(read_file(file, "rabbitmq.conf"), Exit::Usage));
  if (!conf) throw Failure(fmt::format("cannot translate {}: {}", file, conf.error().message), Exit::Usage);
  nlohmann::json others = nlohmann::json::array();
  for (const RabbitmqKey& key : conf->without_counterpart) {
    others.push_back({{"line", key.line}, {"key", key.key}, {"note", key.note.empty() ? "an unknown key" : key.note}});
  }
  return {{"warren_conf", conf->warren_conf}, {"without_counterpart", others}};
}

// The text is a valid warren.conf by itself.
std::string conf_text(const nlohmann::json& conf) {
  std::string lines = "# warren.conf\n" + conf.at("warren_conf").get<std::string>();
  for (const nlohmann::json& key : conf.at("without_counterpart")) {
    lines += fmt::format("# No counterpart for {} (line {}): {}\n", shown(key, "/key"), shown(key, "/line"),
                         shown(key, "/note"));
  }
  return lines;
}

void migrate_check(Invocation& call) {
  const nlohmann::json conf = call.has("--conf") ? translated_conf(call["--conf"]) : nlohmann::json();
  if (call.has("--conf") && !call.has("old-url")) return call.print({{"conf", conf}}, conf_text(conf));

  nlohmann::json report = call.api().post("migration/check", migration_request(call));
  std::string lines = migration_report_text(report, false) + "\nNothing was changed.\n";
  if (call.has("--conf")) {
    report["conf"] = conf;
    lines += "\n" + conf_text(conf);
  }
  call.print(report, lines);
  if (!report.at("problems").empty()) throw Failure(shown(report, "/problems/0"));
}

void migrate_start(Invocation& call) {
  const nlohmann::json report = call.api().post("migration/start", migration_request(call));
  call.print(report, migration_report_text(report, true) +
                         "\nStarted. Move the consumers, then the publishers, and watch 'warren migrate status'.");
}

void migrate_status(Invocation& call) {
  const nlohmann::json status = call.api().get("migration");
  if (status.at("state") == "none") return call.print(status, "No migration is under way.");
  if (status.at("state") == "unknown") throw Failure(shown(status, "/reason"));
  const std::vector<Column> queue_columns = {{"VHOST", "/vhost"},         {"QUEUE", "/name"},  {"STATE", "/state"},
                                             {"REMAINING", "/remaining"}, {"MOVED", "/moved"}, {"RATE", "/rate"},
                                             {"CONSUMERS", "/consumers"}, {"WHY", "/reason"}};
  const std::vector<Column> client_columns = {
      {"CONNECTION", "/name"},   {"CLIENT", "/label"},        {"USER", "/user"},          {"VHOST", "/vhost"},
      {"PROTOCOL", "/protocol"}, {"PUBLISHES", "/publishes"}, {"CONSUMERS", "/consumers"}};
  const nlohmann::json& obstacles = status.at("obstacles");
  const char* bound = status.at("uncounted_queues") == 0 ? "" : "at least ";
  call.print(status,
             fmt::format("The migration from {} is {}. Messages that remain there: {}{}.\n",
                         shown(status, "/source/url"), shown(status, "/state"), bound, shown(status, "/remaining")) +
                 table_under("Queues", status.at("queues"), queue_columns) +
                 table_under("Still connected to the old broker", status.at("clients"), client_columns) +
                 (obstacles.empty() ? "\nIt looks ready for 'warren migrate finish'."
                                    : listed_under("Before it can finish", obstacles)));
}

void migrate_stop(Invocation& call) {
  if (!review_and_apply(call, {"POST", "migration/stop", "{}"})) return;
  call.report_done("Stopped. 'warren migrate start' goes on.");
}

void migrate_finish(Invocation& call) {
  fmt::print(stderr, "Making sure that the old broker is idle, which takes some seconds.\n");
  const nlohmann::json answer =
      call.api().post("migration/finish", {{"leave_uncarried", call.has("--leave-uncarried")}});
  call.print(answer, "Finished. The migration's shovels and its users on the old broker are removed.\n" +
                         listed_under("Before you turn the old broker off", answer.at("warnings")));
}

void migrate_cancel(Invocation& call) {
  if (review(call, {"DELETE", "migration"}) == Review::Stop) return;
  const nlohmann::json answer = call.api().remove("migration");
  call.print(answer, "Cancelled. The definitions and messages that reached Warren stay here, and the rest there.\n" +
                         listed_under("Left to do", answer.at("warnings")));
}

}  // namespace

void add_migrate_command(CLI::App& program) {
  using enum Argument::Kind;
  const std::vector<Argument> source = {
      {"old-url", "The old broker's management URL, as Warren's nodes reach it. Not needed once started"},
      {"--old-user", "An administrator there", Optional, "guest"},
      {"--old-password-file", "Holds that user's password [RABBITMQ_PASSWORD, or it is asked for]"},
      {"--old-amqp", "Its amqp:// or amqps:// addresses, with commas, if not the URL's host and its listener's port"},
      {"--old-ca", "Whom to trust for its TLS: a file that every Warren node has"},
      {"--take-all", "Also take messages from queues that still have consumers there", Switch}};
  std::vector<Argument> checked = source;
  checked.push_back({"--conf", "A rabbitmq.conf to translate. Without a URL, that is all that is done"});

  CLI::App* migrate = program.add_subcommand("migrate", "Take over a running RabbitMQ, with its messages");
  migrate->group("Operate")->require_subcommand(1);
  add_client_commands(
      *migrate, "Steps",
      {{"check", "Say what would move, differ and be lacking, and change nothing", checked, migrate_check},
       {"start", "Copy the definitions and carry the messages over. It can be repeated", source, migrate_start},
       {"status", "Show each queue's progress, and who is still connected there", {}, migrate_status},
       {"stop", "Stop carrying messages, until the next start", {dry_run_argument, yes_argument}, migrate_stop},
       {"finish",
        "Remove the shovels and users that it made, unless messages or publishers remain",
        {{"--leave-uncarried", "Disregard streams, delayed messages and other queues that cannot be carried", Switch}},
        migrate_finish},
       {"cancel",
        "Remove the shovels and users that it made, whatever remains",
        {dry_run_argument, yes_argument},
        migrate_cancel}});
}

}  // namespace warren::cli
