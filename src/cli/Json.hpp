#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace tenon::cli {

using Json = nlohmann::ordered_json;

/// Names come from model files, and need not be valid UTF-8.
inline std::string ToText(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

} // namespace tenon::cli
