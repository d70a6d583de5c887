#pragma once

#include "BinaryRequest.hpp"
#include "TensorPack.hpp"

#include <memory>

/// Elementwise operators without a graph. They run the same code as CpuAcc.
///
///     tenon::cpu::Add add;
///     tenon::TensorInfo sum; // filled in
///     add.Configure(imageInfo, biasInfo, sum);
///     add.Run(image, bias, result);
///
/// The inputs broadcast as NumPy's do. These types go together, as (input, input -> output):
///
///     Float32, Float16, Signed32, Signed64, UInt8, Int8, Int16   each with itself, all operators
///     QAsymmU8, QAsymmS8, QSymmS16                               each with itself, with three scales, all operators
///     (UInt8, UInt8 -> Int16), (Int16, UInt8 -> Int16), (UInt8, Int16 -> Int16)   Add, Sub and Mul
///
/// A Comparison also takes two Booleans, and its output is always Boolean.
namespace tenon::cpu {

using Status = OperatorStatus;

/// What all operators have in common. Copies share a configuration.
class TENON_API BinaryOperator {
public:
    /// Takes two inputs and one output, which need no alignment. The output may be an input that has its size in
    /// bytes and its number of elements; any other overlap throws InvalidArgumentException. An integer division by zero
    /// throws RuntimeException. Any number of threads may run one operator at once.
    void Run(const TensorPack& pack) const;
    void Run(const void* left, const void* right, void* output) const;

protected:
    /// 0 threads means as many as the process has cores to use.
    explicit BinaryOperator(unsigned int threads) : threads_(threads) {}

    TensorInfo Prepare(const BinaryRequest& request);

private:
    struct Configuration;

    unsigned int threads_;
    std::shared_ptr<const Configuration> configuration_;
};

template <armnn::BinaryOperation Operation>
class Arithmetic : public BinaryOperator {
public:
    explicit Arithmetic(unsigned int threads = 0) : BinaryOperator(threads) {}

    /// `output` may be empty, or have a type and no shape. `policy` is for integers; Wrap on a quantized type is
    /// refused.
    static Status Validate(const TensorInfo& left, const TensorInfo& right, const TensorInfo& output,
                           ConvertPolicy policy = ConvertPolicy::Saturate, const Activation& activation = {}) {
        return BinaryRequest(left, right, output, {Operation, policy}, activation).Check();
    }

    /// Fills in what `output` lacks. Throws InvalidArgumentException with Validate's reason, and then changes nothing.
    void Configure(const TensorInfo& left, const TensorInfo& right, TensorInfo& output,
                   ConvertPolicy policy = ConvertPolicy::Saturate, const Activation& activation = {}) {
        output = Prepare({left, right, output, {Operation, policy}, activation});
    }
};

using Add = Arithmetic<armnn::BinaryOperation::Add>;
using Sub = Arithmetic<armnn::BinaryOperation::Sub>;
using Mul = Arithmetic<armnn::BinaryOperation::Mul>;
using Div = Arithmetic<armnn::BinaryOperation::Div>;

/// Writes bytes of 0 and 1.
class Comparison : public BinaryOperator {
public:
    explicit Comparison(unsigned int threads = 0) : BinaryOperator(threads) {}

    static Status Validate(const TensorInfo& left, const TensorInfo& right, const TensorInfo& output,
                           armnn::ComparisonOperation operation) {
        return BinaryRequest(left, right, output, operation).Check();
    }

    void Configure(const TensorInfo& left, const TensorInfo& right, TensorInfo& output,
                   armnn::ComparisonOperation operation) {
        output = Prepare({left, right, output, operation});
    }
};

} // namespace tenon::cpu
