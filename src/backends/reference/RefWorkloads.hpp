#pragma once

#include <tenon/backend/Workload.hpp>

namespace tenon::reference {

Workload MakeElementwise(const Layer& layer);
Workload MakePerAxisDequantize(const Layer& layer);
Workload MakeFloatConvolution(const Layer& layer);
Workload MakeQuantizedConvolution(const Layer& layer);
Workload MakePooling(const Layer& layer);
Workload MakeMean(const Layer& layer);
Workload MakeSoftmax(const Layer& layer);
Workload MakeMovement(const Layer& layer);

} // namespace tenon::reference
