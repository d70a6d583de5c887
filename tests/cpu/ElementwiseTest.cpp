#include "Checks.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace test {
namespace {

using enum DataType;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

Net BinaryNet(const ElementwiseBinaryDescriptor& operation, const Array& left, const Array& right) {
    Net net;
    const Slot first = net.Input(left);
    net.Output(net.Binary(operation, first, net.Input(right)));
    return net;
}

Net CastNet(const Array& input, DataType type, ConvertPolicy policy = ConvertPolicy::Saturate) {
    Net net;
    net.Output(Net::Then(net->AddCastLayer(CastDescriptor(policy)), {net.Input(input)}, {{1}, type}));
    return net;
}

void CheckFunction(const std::function<IConnectableLayer*(Net&)>& addLayer, double (*function)(double)) {
    std::vector<float> inputs;
    for (int step = -400; step <= 400; ++step) {
        inputs.push_back(static_cast<float>(step) / 8 + static_cast<float>(step % 3) / 37);
    }
    std::vector<float> expected(inputs.size());
    std::ranges::transform(inputs, expected.begin(), function);
    Net net;
    net.Output(Net::Then(addLayer(net), {net.Input(Floats({801}, inputs))}));
    CheckEverywhere(net, Floats({801}, expected), {.absolute = 1e-6, .relative = 1e-5});
}

TEST_SUITE_BEGIN("elementwise");

TEST_CASE("Unary functions and activations are those of the C library") {
    using enum UnaryOperation;
    const std::pair<UnaryOperation, double (*)(double)> unary[] = {{Abs, std::abs},
                                                                   {Exp, std::exp},
                                                                   {Sqrt, std::sqrt},
                                                                   {Log, std::log},
                                                                   {Sin, std::sin},
                                                                   {Cos, std::cos},
                                                                   {Ceil, std::ceil},
                                                                   {Floor, std::floor},
                                                                   {Round, std::nearbyint},
                                                                   {Neg, [](double x) { return -x; }},
                                                                   {Rsqrt, [](double x) { return 1 / std::sqrt(x); }}};
    for (const auto& row : unary) {
        INFO(std::string(NameOf(row.first)));
        CheckFunction([&](Net& net) { return net->AddElementwiseUnaryLayer(row.first); }, row.second);
    }

    using Function = ActivationFunction;
    const std::pair<Function, double (*)(double)> activations[] = {
        {Function::Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
        {Function::TanH, [](double x) { return 2 * std::tanh(x / 2); }},
        {Function::Linear, [](double x) { return 2 * x + 0.5; }},
        {Function::BoundedReLu, [](double x) { return std::clamp(x, 0.5, 2.0); }},
        {Function::SoftReLu, [](double x) { return std::log(1 + std::exp(x)); }},
        {Function::LeakyReLu, [](double x) { return x < 0 ? 2 * x : x; }},
        {Function::Square, [](double x) { return x * x; }},
        {Function::Elu, [](double x) { return x < 0 ? 2 * std::expm1(x) : x; }},
        {Function::HardSwish, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
        {Function::Gelu, [](double x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2)); }},
        {Function::GeluTanh, [](double x) {
             return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
         }}};
    for (const auto& row : activations) {
        INFO(std::string(NameOf(row.first)));
        CheckFunction([&](Net& net) { return net->AddActivationLayer({row.first, 2, 0.5F}); }, row.second);
    }
}

TEST_CASE("Erf keeps its digits near 0") {
    const std::vector<float> inputs = {0, 1e-20F, -1e-8F, 1e-4F, 0.249F, -0.251F, 1, 1e30F, -kInfinity};
    std::vector<float> expected(inputs.size());
    std::ranges::transform(inputs, expected.begin(), [](float x) { return std::erf(x); });
    Net net;
    net.Output(Net::Then(net->AddElementwiseUnaryLayer(UnaryOperation::Erf), {net.Input(Floats({9}, inputs))}));
    CheckEverywhere(net, Floats({9}, expected), {.absolute = 0, .relative = 1e-5});
}

TEST_CASE("NaN passes through Maximum and Minimum, and compares false") {
    const Array left = Floats({4}, {kNan, 1, kInfinity, kNan});
    const Array right = Floats({4}, {1, kNan, -kInfinity, kNan});
    CheckEverywhere(BinaryNet(BinaryOperation::Maximum, left, right), Floats({4}, {kNan, kNan, kInfinity, kNan}));
    CheckEverywhere(BinaryNet(BinaryOperation::Minimum, left, right), Floats({4}, {kNan, kNan, -kInfinity, kNan}));
    Net net;
    net.Output(
        Net::Then(net->AddComparisonLayer(ComparisonOperation::GreaterOrEqual), {net.Input(left), net.Input(right)}));
    CheckEverywhere(net, Stored({{4}, Boolean}, {0, 0, 1, 0}));
}

TEST_CASE("Wide integers wrap or saturate, and divide toward zero or down") {
    for (const DataType type : {Int16, Signed32, Signed64}) {
        const auto [lowest, highest] = tenon::RangeOf(type);
        const auto of = [&](const std::vector<int64_t>& values) { return Stored({{3}, type}, values); };
        const Array left = of({highest, lowest, -7});
        const Array right = of({2, -1, 2});
        CheckEverywhere(BinaryNet(BinaryOperation::Add, left, right), of({highest, lowest, -5}));
        CheckEverywhere(BinaryNet({BinaryOperation::Add, ConvertPolicy::Wrap}, left, right),
                        of({lowest + 1, highest, -5}));
        CheckEverywhere(BinaryNet(BinaryOperation::Mul, left, right), of({highest, highest, -14}));
        CheckEverywhere(BinaryNet({BinaryOperation::Mul, ConvertPolicy::Wrap}, left, right), of({-2, lowest, -14}));
        CheckEverywhere(BinaryNet(BinaryOperation::Div, left, right), of({highest / 2, highest, -3}));
        CheckEverywhere(BinaryNet(BinaryOperation::FloorDiv, left, right), of({highest / 2, highest, -4}));
        CheckEverywhere(BinaryNet(BinaryOperation::Power, left, right), of({highest, 0, 49}));
    }
}

TEST_CASE("A zero divisor fails the run, and names its layer among fused ones") {
    Net net;
    const Slot input = net.Input(Stored({{2}, Signed32}, {4, 3}));
    const Slot divisor = net.Binary(BinaryOperation::Sub, input, net.Constant(Stored({{1}, Signed32}, {3})));
    net.Output(Net::Then(net->AddDivisionLayer("ratio"), {input, divisor}));
    for (const tenon::ModelOptions& path : EveryCpuPath()) {
        CheckHas(MessageOf<RuntimeException>([&] { net.Run(path); }), {"'ratio' (Division)", "divided by zero"});
    }
}

TEST_CASE("Cast truncates and saturates floats, and narrows integers by its policy") {
    CheckEverywhere(CastNet(Floats({5}, {-1.9F, 2.9F, 3e9F, -kInfinity, kNan}), Signed32),
                    Stored({{5}, Signed32}, {-1, 2, INT32_MAX, INT32_MIN, 0}));
    const Array wide = Stored({{4}, Signed32}, {-1, 256, 32768 + 34, 70000});
    CheckEverywhere(CastNet(wide, UInt8), Stored({{4}, UInt8}, {0, 255, 255, 255}));
    CheckEverywhere(CastNet(wide, UInt8, ConvertPolicy::Wrap), Stored({{4}, UInt8}, {255, 0, 34, 112}));
    CheckEverywhere(CastNet(Floats({3}, {0, 0.1F, kNan}), Boolean), Stored({{3}, Boolean}, {0, 1, 1}));
}

TEST_CASE("Quantize rounds halves to even, and saturates") {
    Net net;
    const TensorInfo info({6}, QAsymmU8, 0.5F, 10);
    net.Output(Net::Then(net->AddQuantizeLayer(), {net.Input(Floats({6}, {0.25F, 0.75F, -99, 16400, kInfinity, kNan}))},
                         info));
    CheckEverywhere(net, Stored(info, {10, 12, 0, 255, 255, 10}));
}

TEST_CASE("Every half survives the way through a float") {
    Array halves({{65536}, Float16});
    std::iota(halves.As<uint16_t>().begin(), halves.As<uint16_t>().end(), 0);
    const Array floats = Floats({65536}, halves.ToReals());
    CHECK(floats.As<float>()[0x3C00] == 1);
    CHECK(floats.As<float>()[0x0001] == 0x1p-24F);
    CHECK(floats.As<float>()[0xFBFF] == -65504);
    CheckEverywhere(CastNet(halves, Float32), floats);
    CheckEverywhere(CastNet(floats, Float16), halves);
}

TEST_CASE("Both operands stretch, and scalars and empty tensors are ordinary") {
    CheckEverywhere(BinaryNet(BinaryOperation::Sub, Floats({2, 1, 2}, {10, 20, 30, 40}), Floats({3, 1}, {1, 2, 3})),
                    Floats({2, 3, 2}, {9, 19, 8, 18, 7, 17, 29, 39, 28, 38, 27, 37}));
    const TensorShape scalar(Dimensionality::Scalar);
    CheckEverywhere(BinaryNet(BinaryOperation::Mul, Floats(scalar, {3}), Floats(scalar, {4})), Floats(scalar, {12}));
    CheckEverywhere(BinaryNet(BinaryOperation::Add, Floats({0, 2}, {}), Floats({2}, {1, 2})), Floats({0, 2}, {}));
}

} // namespace
} // namespace test
