#pragma once

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <cstdlib>
#include <string>

namespace tenon::cli {

using Json = nlohmann::ordered_json;

/// As ASCII, since names come from model files: they may have control characters, or not be valid UTF-8.
inline std::string ToText(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n'; }

/// With the digits that a float or a double needs. JSON has no number for NaN or an infinity, so those are words.
template <typename Real>
Json NumberOf(Real value) {
    if (std::isfinite(value)) {
        return std::strtod(fmt::format("{}", value).c_str(), nullptr);
    }
    return std::isnan(value) ? "NaN" : std::string(value < 0 ? "-" : "") + "Infinity";
}

} // namespace tenon::cli
