#pragma once

#include "neon/Engine.hpp"

#include <tenon/backend/Workload.hpp>

// CpuAcc's workloads for the layers of tenon/backend/Transformer.hpp.
namespace tenon::neon {

Workload MakeLayerNorm(const Engine& engine, const Layer& layer);
Workload MakeRotary(const Engine& engine, const Layer& layer);
Workload MakeCacheUpdate(const Engine& engine, const Layer& layer);
Workload MakeAttention(Precision allowed, const Engine& engine, const Layer& layer);

} // namespace tenon::neon
