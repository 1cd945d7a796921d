#include "cli/command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <iostream>
#include <memory>

#include "base/spelling.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace warren::cli {

Result<std::string> read_file(const std::filesystem::path& file, std::string_view role) {
  constexpr std::size_t largest_bytes = std::size_t{256} << 20;
  const auto unreadable = [&](int cause) {
    return Error{ErrorCode::Io,
                 fmt::format("cannot read the {} {}: {}", role, file.string(), std::generic_category().message(cause))};
  };
  const auto close = [](std::FILE* opened) { std::ignore = opened == stdin || std::fclose(opened); };
  const std::unique_ptr<std::FILE, decltype(close)> input(file == "-" ? stdin : std::fopen(file.c_str(), "rb"));
  if (!input) return unreadable(errno);

  std::string bytes;
  std::array<char, 65536> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), input.get())) {
    if (bytes.size() + count > largest_bytes) return unreadable(EFBIG);
    bytes.append(block.data(), count);
  }
  if (std::ferror(input.get())) return unreadable(errno);
  return bytes;
}

Result<std::string> read_secret(const std::filesystem::path& file, std::string_view role) {
  const auto bytes = read_file(file, role);
  WARREN_TRY(bytes);
  // A secret may be random bytes that are not valid text.
  const auto decoded = text::decode_file(*bytes);
  std::string secret = decoded ? *decoded : *bytes;
  while (secret.ends_with('\n')) secret.pop_back();
  if (secret.empty()) return Error{ErrorCode::Invalid, fmt::format("the {} {} is empty", role, file.string())};
  return secret;
}

void confirm(std::string_view warning, bool agreed) {
  fmt::print(stderr, "{}\n", text::printable(warning));
  require_consent(agreed);
}

void require_consent(bool agreed) {
  if (agreed) return;
  if (::isatty(STDIN_FILENO) == 0) throw Failure("nothing was changed: add --accept-loss to go ahead");
  ask_for_yes();
}

void ask_for_yes() {
  fmt::print(stderr, "Type yes to go ahead: ");
  std::string answer;
  std::getline(std::cin, answer);
  if (text::lower_case(text::trim(answer)) != "yes") throw Failure("nothing was changed");
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates) {
  const auto nearest = text::nearest(word, candidates);
  return nearest ? fmt::format(". Did you mean {}?", *nearest) : "";
}

}  // namespace warren::cli
