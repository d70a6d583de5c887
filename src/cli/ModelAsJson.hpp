#pragma once

#include "Json.hpp"

#include <tenon/Model.hpp>
#include <tenon/ModelOutline.hpp>

// What `inspect --json` prints.
namespace tenon::cli {

Json Describe(const Model& model);

/// For a model that can't run.
Json Describe(const ModelOutline& outline);

} // namespace tenon::cli
