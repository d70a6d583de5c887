#pragma once

#include "Context.hpp"

#include <tenon/Array.hpp>
#include <tenon/BinaryRequest.hpp>

#include <memory>
#include <string>
#include <vector>

/// Dynamic fusion: operators are collected in a sketch, which becomes one generated kernel.
///
///     gpu::Sketch sketch(gpu::Context::Default());
///     const auto a = sketch.Input(info);
///     const auto b = sketch.Input(info);
///     sketch.Output(gpu::fused::Mul::Create(sketch, {gpu::fused::Add::Create(sketch, {a, b}), b}));
///     const gpu::Kernel kernel = sketch.Build();
///     kernel.Run({bufferA, bufferB}, {bufferOut});
///
/// SketchOperators.hpp has the operators.
namespace tenon::gpu {

using Status = OperatorStatus;

/// A tensor within one sketch.
using Tensor = Operand;

/// A sketch that is built. Copies share it, and any number of threads may run it.
class TENON_API Kernel {
public:
    /// Its OpenCL C.
    const std::string& Source() const;

    /// Enqueues it in its context's queue. The buffers are in the order of the sketch's Input and Output calls, and
    /// need no padding. Without a root, an output may be the buffer of an input of its shape and element size; any
    /// other that is used twice throws InvalidArgumentException.
    ///
    /// It returns at once unless it divides integers. Then it waits, and throws RuntimeException for a zero divisor.
    void Run(const std::vector<cl_mem>& inputs, const std::vector<cl_mem>& outputs) const;

private:
    friend class Sketch;
    struct Built;

    Kernel(const Context& context, const FusedGroup& group, const std::vector<Tensor>& inputs);

    std::shared_ptr<const Built> built_;
};

/// An optional root, such as a convolution, and then elementwise operators whose results all have one shape. Each
/// result is rounded to its own type, so a sketch gives the same bytes as its operators do one by one.
class TENON_API Sketch {
public:
    explicit Sketch(Context context) : context_(std::move(context)) {}

    Tensor Input(const TensorInfo& info);

    /// Copies the values. A convolution's weights and bias must be constants.
    Tensor Constant(const Array& values);

    /// Makes an operator's result an output. Throws InvalidArgumentException for any other tensor.
    void Output(const Tensor& tensor);

    /// Throws InvalidArgumentException if there is no output, and RuntimeException if OpenCL fails.
    Kernel Build() const;

    // What every operator's three functions come down to. A layer's output info may be empty.
    static Status IsSupported(const Context& context, Layer layer);
    Status Validate(Layer layer) const;
    Tensor Create(Layer layer);

private:
    Status CanJoin(const Layer& layer) const;

    Context context_;
    std::vector<Tensor> tensors_; // by id
    std::vector<Tensor> inputs_;
    std::vector<Layer> layers_;
    std::vector<Tensor> outputs_;
};

} // namespace tenon::gpu
