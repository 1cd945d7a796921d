// What the sub-commands share. Each adds itself to the program with a callback, which returns for success or throws
// Failure.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace warren::cli {

enum class Exit : std::uint8_t { Success, Failed, Usage, Unreachable };

// Printed as one line, which names the cause.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& cause, Exit exit = Exit::Failed) : std::runtime_error(cause), exit_(exit) {}
  Exit exit() const { return exit_; }

 private:
  Exit exit_;
};

template <class T>
T must(Result<T> result, Exit exit = Exit::Failed) {
  if (!result) throw Failure(result.error().message, exit);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

// "-" is the standard input. `role` says in an error what the file is for.
Result<std::string> read_file(const std::filesystem::path& file, std::string_view role);

// A password or a secret, without the line break and the byte-order mark that an editor may have added.
Result<std::string> read_secret(const std::filesystem::path& file, std::string_view role);

// Returns only if yes is typed at the terminal.
void ask_for_yes();

// Returns only if `agreed` already or a person at the terminal types yes.
void require_consent(bool agreed);
void confirm(std::string_view warning, bool agreed);  // The same, after printing the warning.

// ". Did you mean x?", or nothing.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates);

void add_serve_command(CLI::App& program);

}  // namespace warren::cli
