#include "Buffers.hpp"

#include <tenon/gpu/Operators.hpp>
#include <tenon/gpu/SketchOperators.hpp>

namespace test {
namespace {

namespace fused = gpu::fused;
using enum DataType;

template <typename Operator, typename... Arguments>
std::vector<int64_t> ApplyOnGpu(const Array& left, const Array& right, TensorInfo info, Arguments... arguments) {
    Operator operation;
    operation.Configure(left.Info(), right.Info(), info, arguments...);
    OnDevice output((Array(info)));
    operation.Run(OnDevice(left), OnDevice(right), output);
    return StoredValues(output.Read());
}

TEST_SUITE_BEGIN("gpu_sketch");

TEST_CASE("A sketch becomes one kernel, with broadcast inputs and several outputs") {
    gpu::Sketch sketch(gpu::Context::Default());
    const gpu::Tensor a = sketch.Input({{2, 3}, Float32});
    const gpu::Tensor b = sketch.Input({{3}, Float32});
    const gpu::Tensor product =
        fused::Mul::Create(sketch, {fused::Add::Create(sketch, {a, b}), sketch.Constant(Floats({2, 1}, {1, -2}))});
    sketch.Output(fused::Comparison::Create(sketch, {product, a}, ComparisonOperation::Greater));
    sketch.Output(product);
    const gpu::Kernel kernel = sketch.Build();
    CheckHas(kernel.Source(), {"// Addition", "// Multiplication", "// Greater", "kernel0"});
    CHECK(kernel.Source().find("kernel1") == std::string::npos);

    OnDevice values(Floats({2, 3}, {1, 2, 3, 4, 5, 6}));
    OnDevice mask(Array({{2, 3}, Boolean}));
    const OnDevice row(Floats({3}, {10, 0, -10}));
    kernel.Run({values, row}, {mask, values});
    CheckSame({mask.Read(), values.Read()},
              {Stored({{2, 3}, Boolean}, {1, 0, 0, 0, 0, 1}), Floats({2, 3}, {11, 2, -7, -28, -10, 8})});
    CheckHas(MessageOf([&] { kernel.Run({values, row}, {values, values}); }), {"can't replace"});
    CheckHas(MessageOf([&] { kernel.Run({row, row}, {mask, values}); }), {"has 12 bytes"});
}

TEST_CASE("A convolution is a root, and Validate says what can't join") {
    const gpu::Context context("");
    gpu::Sketch sketch(context);
    Convolution2dDescriptor descriptor;
    const gpu::Tensor image = sketch.Input({{1, 1, 2, 2}, Float32});
    const gpu::Tensor weights = sketch.Constant(Floats({2, 1, 1, 2}, {1, 10, -1, 0}));
    CheckHas(fused::Convolution::IsSupported(context, {{{1, 2, 2, 2}, Float32}, {{1, 2, 1, 1}, Float32}}, descriptor)
                 .Reason(),
             {"NHWC"});
    descriptor.m_DataLayout = DataLayout::NHWC;
    CheckHas(fused::Convolution::IsSupported(context, {image.info, weights.info}, descriptor).Reason(),
             {"constant weights"});
    const gpu::Tensor root = fused::Convolution::Create(sketch, {image, weights}, descriptor);

    const gpu::Tensor taller = sketch.Input({{1, 3, 1, 1}, Float32});
    CHECK(fused::Add::IsSupported(context, {root.info, taller.info}));
    CheckHas(fused::Add::Validate(sketch, {root, taller}).Reason(), {"[1,3,2,2]", "[1,1,2,2]"});
    CheckHas(fused::Convolution::Validate(sketch, {root, weights}, descriptor).Reason(), {"first operator"});
    CheckHas(MessageOf([&] { fused::Add::Create(sketch, {root, {99, root.info}}); }), {"not a tensor of this sketch"});
    CheckHas(MessageOf([&] { sketch.Build(); }), {"no output"});

    sketch.Output(
        fused::Activation::Create(sketch, {fused::Add::Create(sketch, {root, image})}, ActivationFunction::ReLu));
    OnDevice output(Array(root.info), context);
    sketch.Build().Run({OnDevice(Floats({4}, {1, 2, 4, 3})), OnDevice(Floats({3}, {0, 0, 0}))}, {output});
    CHECK(output.Read().ToReals() == std::vector<float>{22, 1, 38, 0});
}

TEST_CASE("Add and Sub have the CPU operators' types and policies") {
    using Values = std::vector<int64_t>;
    const Array bytes = Stored({{3}, UInt8}, {200, 100, 1});
    const Array hundred = Stored({{1}, UInt8}, {100});
    CHECK(ApplyOnGpu<gpu::Add>(bytes, hundred, {}) == Values{255, 200, 101});
    CHECK(ApplyOnGpu<gpu::Add>(bytes, hundred, {}, ConvertPolicy::Wrap) == Values{44, 200, 101});
    CHECK(ApplyOnGpu<gpu::Sub>(bytes, hundred, {{3}, Int16}) == Values{100, 0, -99});
    CHECK(ApplyOnGpu<gpu::Sub>(Stored({{1}, Int16}, {-32700}), bytes, {}) == Values{-32768, -32768, -32701});
    const Array quantized = Stored({{2}, QAsymmS8, 0.5F, 1}, {4, -9});
    CHECK(ApplyOnGpu<gpu::Add>(quantized, quantized, {{2}, QAsymmS8, 2, 0}, ConvertPolicy::Saturate,
                               ActivationDescriptor(ActivationFunction::ReLu)) == Values{2, 0});
    CheckHas(gpu::Add::Validate(quantized.Info(), quantized.Info(), {}, ConvertPolicy::Wrap).Reason(), {"Wrap"});
    CheckHas(MessageOf([&] { ApplyOnGpu<gpu::Div>(bytes, Stored({{1}, UInt8}, {0}), {}); }), {"divided by zero"});
}

TEST_CASE("A comparison's operation is an argument or a type") {
    using Values = std::vector<int64_t>;
    const Array left = Floats({3}, {1, 2, 3});
    const Array right = Floats({1}, {2});
    CHECK(ApplyOnGpu<gpu::Comparison>(left, right, {}, ComparisonOperation::Less) == Values{1, 0, 0});
    CHECK(ApplyOnGpu<gpu::Less>(left, right, {}) == Values{1, 0, 0});
    CHECK(ApplyOnGpu<gpu::LessOrEqual>(left, right, {}) == Values{1, 1, 0});
    CHECK(ApplyOnGpu<gpu::Greater>(left, right, {}) == Values{0, 0, 1});
    CHECK(ApplyOnGpu<gpu::GreaterOrEqual>(left, right, {}) == Values{0, 1, 1});
    CHECK(ApplyOnGpu<gpu::Equal>(left, right, {}) == Values{0, 1, 0});
    CHECK(ApplyOnGpu<gpu::NotEqual>(left, right, {}) == Values{1, 0, 1});
}

} // namespace
} // namespace test
