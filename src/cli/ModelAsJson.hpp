#pragma once

#include "Json.hpp"

#include <tenon/Model.hpp>

// What `inspect --json` prints.
namespace tenon::cli {

Json Describe(const Model& model);

} // namespace tenon::cli
