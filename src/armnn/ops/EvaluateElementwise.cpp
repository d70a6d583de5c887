#include <armnn/Exceptions.hpp>
#include <tenon/backend/ScalarRow.hpp>

namespace tenon {
namespace {

template <size_t Arity, typename Expression, typename T>
T ApplyToScalars(ScalarMath<T>& math, const T* operands) {
    return ApplyRow<Arity>(Expression(), math, [&](size_t slot) { return operands[slot]; });
}

} // namespace

AnyScalarRow FindScalarRow(const Elementwise& operation) {
    std::optional<AnyScalarRow> row;
    VisitScalarRow(operation,
                   [&]<typename Signature, typename Expression, typename T>(Signature, Expression, ScalarMath<T>) {
                       row = ScalarRow<T>{Signature::kArity, ApplyToScalars<Signature::kArity, Expression, T>};
                   });
    return row ? *row : throw armnn::InvalidArgumentException("the elementwise operation isn't defined on integers");
}

bool EvaluateElementwise(const Elementwise& operation, const std::vector<const void*>& inputs, void* output,
                         size_t count) {
    const auto evaluate = [&]<typename T>(ScalarRow<T> row) __attribute__((flatten)) {
        ScalarMath<T> math(operation);
        for (size_t index = 0; index < count; ++index) {
            const auto load = [&](size_t slot) { return math.Load(operation.inputs[slot], inputs[slot], index); };
            math.Store(operation.output, output, index, row(math, load));
        }
        return !math.dividedByZero;
    };
    return std::visit(evaluate, FindScalarRow(operation));
}

} // namespace tenon
