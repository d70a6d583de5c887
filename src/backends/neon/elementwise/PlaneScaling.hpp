#pragma once

#include "neon/Engine.hpp"

#include <tenon/backend/Fusion.hpp>

#include <optional>

namespace tenon::neon {

/// The workload for x * factor + term or one half of that, where factors and terms are the same over long runs of x, as
/// a batch norm's are with the channels first. A Program would stretch them into tiles. Nothing for any other group.
std::optional<Workload> TryToScalePlanes(const Engine& engine, const FusedGroup& group);

} // namespace tenon::neon
