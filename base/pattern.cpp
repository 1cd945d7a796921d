#include "base/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>

#include "base/log.hpp"
#include "base/pattern_dialect.hpp"
#include "base/text.hpp"

namespace warren {
namespace {

// Names are at most 255 bytes, for which an honest pattern needs a few thousand steps.
constexpr std::uint32_t match_limit_steps = 100'000;
constexpr std::uint32_t match_limit_heap_kib = 1024;

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

using PatternCode = std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)>;

// Null if PCRE2 refuses the text.
PatternCode code_for(std::string_view text, std::uint32_t options) {
  int failure = 0;
  PCRE2_SIZE offset = 0;
  return {pcre2_compile(code_units(text), text.size(), options, &failure, &offset, nullptr), pcre2_code_free};
}

bool is_special(char letter) { return std::string_view(R"(\^$.|?*+()[]{})").find(letter) != std::string_view::npos; }

// The literal characters after a leading ^. The last is left out if what follows might repeat it, or make it optional.
std::string literal_prefix(std::string_view text) {
  if (!text.starts_with('^') || text.find('|') != std::string_view::npos) return {};
  std::string prefix;
  for (text.remove_prefix(1); !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("\\.") || text.starts_with("\\-")) {
      text.remove_prefix(1);
    } else if (is_special(text.front())) {
      break;
    }
    prefix += text.front();
  }
  const bool last_is_certain = text.empty() || text.starts_with('$') || text.starts_with('.') || text.starts_with('[');
  if (!last_is_certain && !prefix.empty()) prefix.pop_back();
  return prefix;
}

// What a match writes to, so each thread has its own.
struct MatchScratch {
  MatchScratch() {
    pcre2_set_match_limit(limits.get(), match_limit_steps);
    pcre2_set_heap_limit(limits.get(), match_limit_heap_kib);
  }

  std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits{pcre2_match_context_create(nullptr),
                                                                                   pcre2_match_context_free};
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data{pcre2_match_data_create(1, nullptr),
                                                                           pcre2_match_data_free};
};

}  // namespace

struct Pattern::Compiled {
  std::string text;
  PatternCode code{nullptr, pcre2_code_free};
  std::string prefix;
};

bool is_pcre2_pattern(std::string_view pattern) { return code_for(pattern, 0) != nullptr; }

// Patterns match bytes, as RabbitMQ's do. There is no JIT because it counts steps differently, and at feature level
// 1 every node must find the same policy for a queue by itself.
Result<Pattern> Pattern::compile(std::string_view text, Case letter_case) {
  int failure = 0;
  PCRE2_SIZE offset = 0;
  auto compiled = std::make_shared<Compiled>();
  compiled->text = text;
  const std::uint32_t options = letter_case == Case::Ignored ? PCRE2_CASELESS : 0;
  compiled->code.reset(pcre2_compile(code_units(text), text.size(), options, &failure, &offset, nullptr));
  if (!compiled->code) compiled->code = code_for(in_pcre2_spelling(text), options);
  if (!compiled->code) {
    std::array<char, 256> cause{};
    pcre2_get_error_message(failure, reinterpret_cast<PCRE2_UCHAR*>(cause.data()), cause.size());
    return Error{ErrorCode::Invalid, fmt::format("'{}' is not a valid regular expression: {} at position {}",
                                                 text::repair_utf8(text.substr(0, 200)), cause.data(), offset)};
  }
  if (letter_case == Case::Sensitive) compiled->prefix = literal_prefix(text);
  Pattern pattern;
  pattern.compiled_ = std::move(compiled);
  return pattern;
}

Pattern Pattern::accepted(std::string_view text) {
  Result<Pattern> compiled = compile(text);
  if (compiled) return *std::move(compiled);
  log::error("this node's PCRE2 {} cannot use a pattern of the cluster's, which matches nothing here: {}",
             library_version(), compiled.error().message);
  Pattern pattern;
  pattern.compiled_ = std::make_shared<Compiled>(Compiled{std::string(text)});
  return pattern;
}

bool Pattern::usable() const { return compiled_ && compiled_->code; }

std::string Pattern::literal(std::string_view characters) {
  std::string escaped;
  for (const char letter : characters) {
    if (is_special(letter) || letter == '-') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string Pattern::library_version() {
  std::array<char, 64> version{};
  pcre2_config(PCRE2_CONFIG_VERSION, version.data());
  return version.data();
}

bool Pattern::matches(std::string_view subject) const {
  if (!usable() || !subject.starts_with(compiled_->prefix)) return false;
  thread_local const MatchScratch scratch;
  return pcre2_match(compiled_->code.get(), code_units(subject), subject.size(), 0, 0, scratch.data.get(),
                     scratch.limits.get()) >= 0;
}

std::string_view Pattern::prefix() const {
  return compiled_ ? std::string_view(compiled_->prefix) : std::string_view();
}

std::string_view Pattern::text() const { return compiled_ ? std::string_view(compiled_->text) : std::string_view(); }

}  // namespace warren
