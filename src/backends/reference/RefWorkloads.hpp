#pragma once

#include <tenon/backend/Workload.hpp>

namespace tenon::reference {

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
Workload MakeSoftmax(const Layer& layer);
Workload MakeMovement(const Layer& layer);

} // namespace tenon::reference
