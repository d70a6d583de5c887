#include <tenon/backend/ScalarMath.hpp>

namespace tenon {

bool EvaluateElementwise(const Elementwise& operation, const std::vector<const void*>& inputs, void* output,
                         size_t count) {
    bool succeeded = true;
    VisitScalarRow(operation, [&](auto signature, auto expression, auto math) {
        for (size_t index = 0; index < count; ++index) {
            const auto load = [&](size_t slot) { return math.Load(operation.inputs[slot], inputs[slot], index); };
            math.Store(operation.output, output, index, ApplyRow<decltype(signature)::kArity>(expression, math, load));
        }
        succeeded = !math.dividedByZero;
    });
    return succeeded;
}

} // namespace tenon
