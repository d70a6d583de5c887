#pragma once

#include "Sketch.hpp"

#include <optional>

/// Single operators on the caller's cl_mem buffers, with the types and policies of CpuOperators.hpp. Each is a Sketch.
///
///     tenon::gpu::Greater greater;
///     tenon::TensorInfo mask; // filled in
///     greater.Configure(imageInfo, thresholdInfo, mask);
///     greater.Run(image, threshold, result);
///     tenon::gpu::Context::Default().Finish();
namespace tenon::gpu {

/// What all operators have in common. Copies share a configuration.
class TENON_API BinaryOperator {
public:
    /// As Kernel::Run. Throws InvalidArgumentException if the operator is not configured.
    void Run(cl_mem left, cl_mem right, cl_mem output) const;

protected:
    BinaryOperator() = default;

    TensorInfo Prepare(const Context& context, const BinaryRequest& request);

private:
    std::optional<Kernel> kernel_;
};

template <armnn::BinaryOperation Operation>
class Arithmetic : public BinaryOperator {
public:
    /// It needs no device. `output` may be empty, or have a type and no shape.
    static Status Validate(const TensorInfo& left, const TensorInfo& right, const TensorInfo& output,
                           ConvertPolicy policy = ConvertPolicy::Saturate, const Activation& activation = {}) {
        return BinaryRequest(left, right, output, {Operation, policy}, activation).Check();
    }

    /// Fills in what `output` lacks. Throws InvalidArgumentException with the reason, and then changes nothing.
    void Configure(const Context& context, const TensorInfo& left, const TensorInfo& right, TensorInfo& output,
                   ConvertPolicy policy = ConvertPolicy::Saturate, const Activation& activation = {}) {
        output = Prepare(context, {left, right, output, {Operation, policy}, activation});
    }

    void Configure(const TensorInfo& left, const TensorInfo& right, TensorInfo& output,
                   ConvertPolicy policy = ConvertPolicy::Saturate, const Activation& activation = {}) {
        Configure(Context::Default(), left, right, output, policy, activation);
    }
};

using Add = Arithmetic<armnn::BinaryOperation::Add>;
using Sub = Arithmetic<armnn::BinaryOperation::Sub>;
using Mul = Arithmetic<armnn::BinaryOperation::Mul>;
using Div = Arithmetic<armnn::BinaryOperation::Div>;

/// Writes bytes of 0 and 1.
class Comparison : public BinaryOperator {
public:
    static Status Validate(const TensorInfo& left, const TensorInfo& right, const TensorInfo& output,
                           armnn::ComparisonOperation operation) {
        return BinaryRequest(left, right, output, operation).Check();
    }

    void Configure(const Context& context, const TensorInfo& left, const TensorInfo& right, TensorInfo& output,
                   armnn::ComparisonOperation operation) {
        output = Prepare(context, {left, right, output, operation});
    }

    void Configure(const TensorInfo& left, const TensorInfo& right, TensorInfo& output,
                   armnn::ComparisonOperation operation) {
        Configure(Context::Default(), left, right, output, operation);
    }
};

/// A Comparison whose operation is fixed.
template <armnn::ComparisonOperation Operation>
class ComparisonOf : private Comparison {
public:
    using Comparison::Run;

    static Status Validate(const TensorInfo& left, const TensorInfo& right, const TensorInfo& output) {
        return Comparison::Validate(left, right, output, Operation);
    }
    void Configure(const Context& context, const TensorInfo& left, const TensorInfo& right, TensorInfo& output) {
        Comparison::Configure(context, left, right, output, Operation);
    }
    void Configure(const TensorInfo& left, const TensorInfo& right, TensorInfo& output) {
        Comparison::Configure(left, right, output, Operation);
    }
};

using Equal = ComparisonOf<armnn::ComparisonOperation::Equal>;
using NotEqual = ComparisonOf<armnn::ComparisonOperation::NotEqual>;
using Greater = ComparisonOf<armnn::ComparisonOperation::Greater>;
using GreaterOrEqual = ComparisonOf<armnn::ComparisonOperation::GreaterOrEqual>;
using Less = ComparisonOf<armnn::ComparisonOperation::Less>;
using LessOrEqual = ComparisonOf<armnn::ComparisonOperation::LessOrEqual>;

} // namespace tenon::gpu
