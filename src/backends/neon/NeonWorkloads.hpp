#pragma once

#include "Engine.hpp"

#include <tenon/backend/Fusion.hpp>
#include <tenon/backend/WorkloadFactory.hpp>

// CpuAcc's workloads, each with the check of what it can't do.
namespace tenon::neon {

Objection CheckElementwise(const Layer& layer);
Workload MakeElementwise(const Engine& engine, const FusedGroup& group);

Workload MakeGemm(const Engine& engine, const FusedGroup& group);
Workload MakeDepthwise(const Engine& engine, const FusedGroup& group);

Objection CheckPooling(const Layer& layer);
Workload MakePooling(const Engine& engine, const Layer& layer);

Objection CheckMean(const Layer& layer);
Workload MakeMean(const Engine& engine, const Layer& layer);

Objection CheckSoftmax(const Layer& layer);
Workload MakeSoftmax(const Engine& engine, const Layer& layer);

Workload MakeMovement(const Engine& engine, const Layer& layer);

} // namespace tenon::neon
