#include "web/plain_words.hpp"

#include <fmt/core.h>

namespace warren::web {
namespace {

// The last words of a refusal. In both, {} stands for the value that was refused.
struct Rewording {
  std::string_view term;
  std::string_view words;
};

constexpr Rewording rewordings[] = {
    {": {value_negative,{}}", ": it cannot be negative, and {} is"},
    {": {value_zero,{}}", ": it must be 1 or more, not {}"},
    {": {value_too_large,{}}", ": {} is too large"},
    {": {max_value_exceeded,{}}", ": it must be 255 or less, not {}"},
    {": {unacceptable_type,longstr}", ": it cannot be text"},
    {": {unacceptable_type,{}}", ": it cannot be a value of type {}"},
    {": \"expected integer, got {}\"", ": it must be a whole number"},
    {": \"longer than 255 bytes\"", ": it is longer than 255 bytes"},
    {": \"unsupported queue {}\"", ": unsupported queue {}"},
    {": invalid_overflow", ": it must be drop-head, reject-publish or reject-publish-dlx"},
    {": invalid_dlx_strategy", ": it must be at-most-once or at-least-once"},
    {": invalid_queue_locator_arg", ": it must be client-local, balanced, min-masters, least-leaders or random"},
    {": routing_key_but_no_dlx_defined", ": it needs a dead-letter exchange, x-dead-letter-exchange"},
    {" of queue type rabbit_{}_queue", ": a {} queue does not take it"},
    {" for type rabbit_{}_queue", " of type {}"},
    {": no_integer", ": it must be a whole number of milliseconds"},
    {": {leftover_string,{}}", ": it must be a whole number of milliseconds"},
    {": {delivery_mode_unknown,{}}", ": delivery_mode must be 1 or 2, not {}"},
    {": {unacceptable_type_in_header,\"CC\",{}}", ": the header CC must be a list of routing keys"},
    {": {unacceptable_type_in_header,\"BCC\",{}}", ": the header BCC must be a list of routing keys"},
    {" must be an integer: <<\"{}\">>", " must be an integer, not '{}'"},
    {" <<\"{}\">>; expected all, any, all-with-x, or any-with-x",
     " '{}': it must be all, any, all-with-x or any-with-x"},
};

}  // namespace

std::string in_plain_words(std::string_view refusal) {
  for (const auto& [term, words] : rewordings) {
    const std::size_t gap = term.find("{}");
    const std::string_view before = term.substr(0, gap);
    const std::string_view after = gap == std::string_view::npos ? "" : term.substr(gap + 2);
    if (!refusal.ends_with(after)) continue;
    const std::string_view rest = refusal.substr(0, refusal.size() - after.size());
    const std::size_t start = rest.rfind(before);
    if (start == std::string_view::npos) continue;
    const std::string_view value = rest.substr(start + before.size());
    if (gap == std::string_view::npos && !value.empty()) continue;
    return std::string(refusal.substr(0, start)) + fmt::format(fmt::runtime(words), value);
  }
  return std::string(refusal);
}

}  // namespace warren::web
