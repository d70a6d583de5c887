#pragma once

#include "cl/codegen/KernelWriter.hpp"
#include "cl/fusion/Outline.hpp"

#include <tenon/backend/Movement.hpp>
#include <tenon/backend/WorkloadFactory.hpp>

// GpuAcc's code generators. Each adds the kernels of a group, whose anchor is of its kind, to a job.
namespace tenon::opencl {

/// What GpuAcc takes on a device. Its rows make no workloads, since a subgraph is built as one program.
WorkloadFactory MakeFactory(const std::shared_ptr<const Gpu>& gpu, const WeightStore& store = {});

/// Whether elementwise layers can follow a layer within its kernel.
bool IsAnchor(const Layer& layer);

/// The most elementwise layers whose buffers are sure to fit in one kernel's arguments.
size_t LongestExpression(const Gpu& gpu);

Job WriteJob(const Target& target, const FusedGroup& group);
Job WriteJob(const Target& target, const Part& part);

void WriteElementwise(const Target& target, const FusedGroup& group, Job& job);
void WriteConvolution(const Target& target, const FusedGroup& group, Job& job);
void WriteSiblings(const Target& target, std::span<const FusedGroup> groups, Job& job);
void WriteBlockDense(const Target& target, const FusedGroup& group, Job& job);
void WriteIntegerDense(const Target& target, const FusedGroup& group, Job& job);
void WriteCumulativeSum(const Target& target, const FusedGroup& group, Job& job);
void WriteDepthwise(const Target& target, const FusedGroup& group, Job& job);
void WritePooling(const Target& target, const FusedGroup& group, Job& job);
void WriteReduction(const Target& target, const FusedGroup& group, Job& job);
void WriteArgMinMax(const Target& target, const FusedGroup& group, Job& job);
void WriteMatMul(const Target& target, const FusedGroup& group, Job& job);
void WriteGather(const Target& target, const FusedGroup& group, Job& job);
void WriteScatter(const Target& target, const Layer& layer, Job& job);
void WriteCopy(const Target& target, const Layer& layer, const StridedCopy& copy, Job& job);
void WriteSoftmax(const Target& target, const FusedGroup& group, Job& job);
void WriteAttention(const Target& target, const FusedGroup& group, Job& job);
void WriteLayerNorm(const Target& target, const FusedGroup& group, Job& job);
void WriteRotary(const Target& target, const FusedGroup& group, Job& job);
void WriteCacheUpdate(const Target& target, const FusedGroup& group, Job& job);
void WriteLines(const Target& target, std::span<const FusedGroup> groups, Job& job);
void WriteMovement(const Target& target, const FusedGroup& group, Job& job);

Objection CheckAttention(const Layer& layer);
Objection CheckBlockDense(const Layer& layer);
Objection CheckIntegerDense(const WeightStore& store, const Layer& layer);
Objection CheckCumulativeSum(const Layer& layer);

} // namespace tenon::opencl
