#pragma once

// The figures of the products' cost models. bench/fit_gpu_costs.py fits them to a tuner's trials, and writes them here.
// These are from the layers of bench/gpu.py's networks on an H200. What is issued counts for each warp.
namespace tenon::opencl {

struct Cost {
    const char* name;
    double cycles; ///< of a compute unit
};

// All templates.
inline constexpr Cost kLaunch{"Launch", 8570};
inline constexpr Cost kResultByte{"ResultByte", 0.0505}; ///< through the L2 cache

// DirectProduct.cl.
inline constexpr Cost kDirectMultiply{"DirectMultiply", 0.185};
inline constexpr Cost kDirectLoad{"DirectLoad", 7.42};
inline constexpr Cost kDirectCacheLine{"DirectCacheLine", 0.442};
inline constexpr Cost kDirectStore{"DirectStore", 4.88};
inline constexpr Cost kDirectScatteredStore{"DirectScatteredStore", 74.7}; ///< shared by neighbours
inline constexpr Cost kDirectWord{"DirectWord", 0.046};                    ///< from the L2 cache
inline constexpr Cost kDirectLoadLatency{"DirectLoadLatency", 236};
inline constexpr Cost kDirectMultiplyLatency{"DirectMultiplyLatency", 3.7};
inline constexpr Cost kDirectStoreLatency{"DirectStoreLatency", 664};

// StagedProduct.cl. Multiplying is for a fragment and a chunk, and reading for 8 lines of a chunk in local memory.
inline constexpr Cost kStagedLaunch{"StagedLaunch", 1380}; ///< beyond the direct template's
inline constexpr Cost kMatrixMultiply{"MatrixMultiply", 4.46};
inline constexpr Cost kMatrixRead{"MatrixRead", 1.86};
inline constexpr Cost kMatrixLatency{"MatrixLatency", 1.05};
inline constexpr Cost kDoubleMultiply{"DoubleMultiply", 11.8};
inline constexpr Cost kDoubleRead{"DoubleRead", 2.35};
inline constexpr Cost kDoubleLatency{"DoubleLatency", 68.1};
inline constexpr Cost kPlainMultiply{"PlainMultiply", 8.95};
inline constexpr Cost kPlainRead{"PlainRead", 24.6};
inline constexpr Cost kPlainLatency{"PlainLatency", 126};
inline constexpr Cost kStagedLoad{"StagedLoad", 1.01};
inline constexpr Cost kStagedWindow{"StagedWindow", 8.9}; ///< more, for finding a load's tap
inline constexpr Cost kStagedStore{"StagedStore", 4};
inline constexpr Cost kStagedResult{"StagedResult", 0.0762};
inline constexpr Cost kStagedChunk{"StagedChunk", 1.49};          ///< of a line, from the L2 cache
inline constexpr Cost kStagedLoneChunk{"StagedLoneChunk", 0.374}; ///< more, for half a cache line
inline constexpr Cost kStagedFirstStep{"StagedFirstStep", 426};
inline constexpr Cost kStagedStep{"StagedStep", 351};
inline constexpr Cost kStagedSecondBarrier{"StagedSecondBarrier", 118};
inline constexpr Cost kStagedLoadLatency{"StagedLoadLatency", 28.2};
inline constexpr Cost kStagedVectorLatency{"StagedVectorLatency", 245};
inline constexpr Cost kStagedExpressionLatency{"StagedExpressionLatency", 657}; ///< more for each vector

// WarpgroupProduct.cl. Multiplying is for a column and a turn.
inline constexpr Cost kWarpgroupLaunch{"WarpgroupLaunch", 835};
inline constexpr Cost kWarpgroupMultiply{"WarpgroupMultiply", 1.1};
inline constexpr Cost kWarpgroupCopy{"WarpgroupCopy", 1.34};
inline constexpr Cost kWarpgroupWindow{"WarpgroupWindow", 5.22};
inline constexpr Cost kWarpgroupStore{"WarpgroupStore", 27.6};
inline constexpr Cost kWarpgroupExpression{"WarpgroupExpression", 13.7};
inline constexpr Cost kWarpgroupInputLine{"WarpgroupInputLine", 3.79};
inline constexpr Cost kWarpgroupWeightLine{"WarpgroupWeightLine", 0.229};
inline constexpr Cost kWarpgroupFirstStep{"WarpgroupFirstStep", 1160};
inline constexpr Cost kWarpgroupSliceLatency{"WarpgroupSliceLatency", 498};
inline constexpr Cost kWarpgroupStep{"WarpgroupStep", 216};
inline constexpr Cost kWarpgroupCopyLatency{"WarpgroupCopyLatency", 891}; ///< shared by the stages
inline constexpr Cost kWarpgroupTurnLatency{"WarpgroupTurnLatency", 0.974};
inline constexpr Cost kWarpgroupSheetLatency{"WarpgroupSheetLatency", 46.4};
inline constexpr Cost kWarpgroupWindowLatency{"WarpgroupWindowLatency", 4.74};
inline constexpr Cost kWarpgroupVectorLatency{"WarpgroupVectorLatency", 72.5};
inline constexpr Cost kWarpgroupExpressionLatency{"WarpgroupExpressionLatency", 298};

} // namespace tenon::opencl
