#pragma once

#include "Engine.hpp"

#include <tenon/backend/Fusion.hpp>
#include <tenon/backend/WorkloadFactory.hpp>

// CpuAcc's workloads, each with the check of what it can't do.
namespace tenon::neon {

/// A layer as a group of its own.
FusedGroup Alone(const Layer& layer);

/// As in "NeonConvolution2dFloat32+Addition". A clamp is not named.
std::string NameOf(const FusedGroup& group);

Objection CheckElementwise(const Layer& layer);
Workload MakeElementwise(const Engine& engine, const FusedGroup& group);

Objection CheckProduct(const Layer& layer);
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
