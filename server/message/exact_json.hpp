// Field tables in JSON without loss. Plain JSON has no bytes and no decimals, but it is what RabbitMQ and its tools
// read. So a table keeps its plain form, and the entries that it cannot carry are repeated in a field beside it:
//
//   "arguments":       {"price": 1.5, "region": "eu"},
//   "exact_arguments": {"price": {"decimal": "1.50"}}
//
// In the exact form an object always has one member, whose name is a type: binary, longstr, decimal, double or table.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/result.hpp"
#include "server/message/field_table.hpp"

namespace warren::server {

// Sets `name`, and then does what put_exact_entries does.
void put_table(nlohmann::json& object, const std::string& name, const FieldTable& table);

// Sets `exact_NAME`, unless the plain form says it all.
void put_exact_entries(nlohmann::json& object, const std::string& name, const FieldTable& table);

// Lays the entries of the object's `exact_NAME`, if it has one, over a table that was read from the plain form. An
// entry on which the two disagree is refused, since someone has probably edited one and overlooked the other.
Result<> take_exact_entries(const nlohmann::json& object, const std::string& name, FieldTable& table);

}  // namespace warren::server
