#pragma once

#include <tenon/Cancellation.hpp>
#include <tenon/backend/Workload.hpp>

namespace tenon::reference {

/// For a loop whose turns take nanoseconds.
inline void CheckCancelledNowAndThen(size_t turn) {
    constexpr size_t kTurnsBetween = 1 << 16;
    if (turn % kTurnsBetween == kTurnsBetween - 1) {
        CheckCancelled();
    }
}

Workload MakeElementwise(const Layer& layer);
Workload MakePerAxisDequantize(const Layer& layer);
Workload MakeFloatConvolution(const Layer& layer);
Workload MakeQuantizedConvolution(const Layer& layer);
Workload MakePooling(const Layer& layer);
Workload MakeReduction(const Layer& layer);
Workload MakeArgMinMax(const Layer& layer);
Workload MakeMatMul(const Layer& layer);
Workload MakeGather(const Layer& layer);
Workload MakeScatter(const Layer& layer);
Workload MakeDetection(const Layer& layer);
Workload MakeSuppression(const Layer& layer);
Workload MakeTopK(const Layer& layer);
Workload MakeNonZero(const Layer& layer);
Workload MakeUnique(const Layer& layer);
Workload MakeRandom(const Layer& layer);
Workload MakeRecurrent(const Layer& layer);
Workload MakeDft(const Layer& layer);
Workload MakeSoftmax(const Layer& layer);
Workload MakeBitCast(const Layer& layer);
Workload MakeMovement(const Layer& layer);

} // namespace tenon::reference
