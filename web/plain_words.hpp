// AMQP's refusals end in Erlang terms, such as {value_negative,-1}, because clients match on RabbitMQ's very words.
// Over HTTP the reader is a person, who gets the same refusal in a sentence.
#pragma once

#include <string>
#include <string_view>

namespace warren::web {

// Any other text is returned as it is.
std::string in_plain_words(std::string_view refusal);

}  // namespace warren::web
