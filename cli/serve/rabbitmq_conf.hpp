// All that Warren knows of rabbitmq.conf: its syntax, its keys and their units.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace warren::cli {

struct RabbitmqKey {
  std::size_t line = 0;
  std::string key;
  // For a translated key, its line of the warren.conf. Otherwise what to do instead, or why nothing need be done. That
  // is empty if the key is not known to be RabbitMQ's either.
  std::string note;

  bool operator==(const RabbitmqKey&) const = default;
};

struct TranslatedConf {
  std::string warren_conf;  // It holds default_pass, if the original does.
  std::vector<RabbitmqKey> translated;
  std::vector<RabbitmqKey> without_counterpart;  // Also those whose value Warren cannot take.
};

// Each key comes out in one of the two lists, in the order of the file. Fails if the bytes are not text, or are the
// Erlang terms of an advanced.config.
Result<TranslatedConf> translate_rabbitmq_conf(std::string_view bytes);

// Whether RabbitMQ reads a bare number under this key as milliseconds. Warren reads it as seconds.
bool counts_milliseconds_in_rabbitmq(std::string_view key);

}  // namespace warren::cli
