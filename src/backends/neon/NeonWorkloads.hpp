#pragma once

#include "neon/Engine.hpp"

#include <tenon/backend/Fusion.hpp>
#include <tenon/backend/WeightStore.hpp>
#include <tenon/backend/WorkloadFactory.hpp>

// CpuAcc's workloads, each with the check of what it can't do.
namespace tenon::neon {

Objection CheckElementwise(const Layer& layer);
Workload MakeElementwise(const Engine& engine, const FusedGroup& group);

Objection CheckProduct(const WeightStore& store, const Layer& layer);
Workload MakeProduct(const Engine& engine, const WeightStore& store, Precision allowed, const Layer& layer);
Workload MakeMatMul(const Engine& engine, const Layer& layer);
/// In bfloat16 where that is allowed and faster, and else as MakeMatMul.
Workload MakeMatMulAtPrecision(Precision allowed, const Engine& engine, const Layer& layer);

Objection CheckPooling(const Layer& layer);
Workload MakePooling(const Engine& engine, const Layer& layer);

Objection CheckReduction(const Layer& layer);
Workload MakeReduction(const Engine& engine, const Layer& layer);

Objection CheckAxisIsLast(const Layer& layer);
Workload MakeSoftmax(const Engine& engine, const Layer& layer);

Objection CheckArgMinMax(const Layer& layer);
Workload MakeArgMinMax(const Engine& engine, const Layer& layer);

Workload MakeCumulativeSum(const Engine& engine, const Layer& layer);

Objection CheckRecurrent(const WeightStore& store, const Layer& layer);
Workload MakeRecurrent(const Engine& engine, const WeightStore& store, const Layer& layer);

Objection CheckDft(const Layer& layer);
Workload MakeDft(const Engine& engine, const Layer& layer);

Workload MakeTopK(const Engine& engine, const Layer& layer);
Workload MakeNonZero(const Engine& engine, const Layer& layer);
Workload MakeRandom(const Engine& engine, const Layer& layer);

Objection CheckSuppression(const Layer& layer);
Workload MakeSuppression(const Engine& engine, const Layer& layer);

Objection CheckDetection(const Layer& layer);
Workload MakeDetection(const Engine& engine, const Layer& layer);

Workload MakeGridSample(const Engine& engine, const Layer& layer);
Workload MakeBitCast(const Layer& layer);
Workload MakeGather(const Engine& engine, const Layer& layer);
Workload MakeScatter(const Engine& engine, const Layer& layer);
Workload MakeMovement(const Engine& engine, const Layer& layer);

} // namespace tenon::neon
