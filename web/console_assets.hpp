// The console's files, which cmake/console.cmake bundles from static/ into the program. Any thread may read them.
#pragma once

#include <span>
#include <string_view>

namespace warren::web {

struct ConsoleAsset {
  std::string_view path;  // As requested: "/console.js".
  std::string_view content_type;
  std::string_view etag;  // With its quotes. It is weak, because it stands for both encodings.
  std::string_view bytes;
  std::string_view gzipped;
};

std::span<const ConsoleAsset> console_assets();

// Null if there is no such file. "/" is the page: the console keeps its views' addresses in the fragment.
inline const ConsoleAsset* find_console_asset(std::string_view path) {
  const std::string_view wanted = path == "/" ? "/index.html" : path;
  for (const ConsoleAsset& asset : console_assets()) {
    if (asset.path == wanted) return &asset;
  }
  return nullptr;
}

}  // namespace warren::web
