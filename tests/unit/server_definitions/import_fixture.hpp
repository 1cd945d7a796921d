// A catalog that files are imported into and exported from.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/access/password.hpp"
#include "server/definitions/export.hpp"
#include "server/definitions/import.hpp"
#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {

using Warnings = std::vector<std::string>;

class ImportFixture : public test::CatalogFixture {
 public:
  using CatalogFixture::CatalogFixture;

  Result<ImportReport> load(std::string_view file, ImportOptions options = {}) {
    options.hash_password = [](const std::string& text, const std::function<void(Password)>& done) {
      done(hash_password(text, {HashAlgorithm::Sha256}, [](std::size_t count) { return std::string(count, 's'); }));
    };
    Result<ImportReport> answer = Error{ErrorCode::Unavailable, "unanswered"};
    import_definitions(metadata, std::string(file), options, {executor, executor},
                       [&answer](Result<ImportReport> result) { answer = std::move(result); });
    time.run_for(1ms);
    return answer;
  }
  Warnings warnings_of(std::string_view file, ImportOptions options = {}) {
    const auto report = load(file, std::move(options));
    return report ? report->warnings : Warnings{"refused: " + report.error().message};
  }
  nlohmann::json exported(const std::optional<std::string>& vhost = {}) const {
    DefinitionsExport file(metadata.snapshot(), vhost);
    std::string text;
    for (bool more = true; more;) more = file.write_next(text);
    return nlohmann::json::parse(text);
  }
};

}  // namespace warren::server
