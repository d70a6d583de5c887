#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace tenon::cli {

using Json = nlohmann::ordered_json;

/// As ASCII, since names come from model files: they may have control characters, or not be valid UTF-8.
inline std::string ToText(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n'; }

} // namespace tenon::cli
