#include "Checks.hpp"

#include <algorithm>
#include <cmath>

// Each 8-bit binary operator on all 65,536 pairs of inputs, against arithmetic on real numbers.
namespace test {
namespace {

struct Scales {
    float left;
    int leftOffset;
    float right;
    int rightOffset;
    float output;
    int outputOffset;
};

// Offsets are for signed bytes.
constexpr Scales kScales[] = {
    {0.05F, -3, 0.031F, 17, 0.07F, 5},
    {0.25F, 0, 0.25F, 0, 0.5F, 0}, // many ties
    {0.0039F, -128, 1.7F, 127, 0.9F, -128},
    {0.02F, 1, 0.0200001F, 1, 1e-7F, 0}, // cancels, and else saturates
};

struct Pairs {
    Pairs(DataType type, const Scales& scales) {
        const int shift = type == DataType::QAsymmU8 ? 128 : 0;
        std::vector<int64_t> high(65536);
        std::vector<int64_t> low(65536);
        for (int pair = 0; pair < 65536; ++pair) {
            high[pair] = pair / 256 - 128 + shift;
            low[pair] = pair % 256 - 128 + shift;
        }
        left = Stored({{65536}, type, scales.left, scales.leftOffset + shift}, high);
        right = Stored({{65536}, type, scales.right, scales.rightOffset + shift}, low);
        output = TensorInfo({65536}, type, scales.output, scales.outputOffset + shift);
    }

    Array left;
    Array right;
    TensorInfo output;
};

std::vector<double> Exactly(const Array& array) {
    std::vector<double> reals;
    for (const int64_t stored : StoredValues(array)) {
        reals.push_back(static_cast<double>(stored - array.Info().GetQuantizationOffset()) *
                        array.Info().GetQuantizationScale());
    }
    return reals;
}

/// CpuRef's result, once every instruction set has given the same bytes.
std::vector<int64_t> RunEverywhere(const Net& net) {
    const std::vector<Array> reference = net.Run(On("CpuRef"));
    for (const std::string& isa : InstructionSets()) {
        INFO(isa);
        CheckSame(net.Run(OnCpuAcc(isa)), reference);
    }
    return StoredValues(reference[0]);
}

template <typename Body>
void ForEachPairs(Body body) {
    for (const DataType type : {DataType::QAsymmS8, DataType::QAsymmU8}) {
        for (const Scales& scales : kScales) {
            INFO(std::string(NameOf(type)), " with the output scale ", scales.output);
            body(Pairs(type, scales));
        }
    }
}

void CheckArithmetic(const std::function<IConnectableLayer*(Net&)>& addLayer, double (*function)(double, double)) {
    ForEachPairs([&](const Pairs& pairs) {
        Net net;
        net.Output(Net::Then(addLayer(net), {net.Input(pairs.left), net.Input(pairs.right)}, pairs.output));
        const std::vector<int64_t> results = RunEverywhere(net);
        const std::vector<double> left = Exactly(pairs.left);
        const std::vector<double> right = Exactly(pairs.right);
        const tenon::ElementType type(pairs.output);
        const tenon::IntegerRange range = tenon::RangeOf(type.type);
        double worst = 0;
        for (size_t pair = 0; pair < results.size(); ++pair) {
            const double real = function(left[pair], right[pair]);
            const double steps =
                std::clamp<double>((std::isnan(real) ? 0 : real / type.scale) + type.offset,
                                   static_cast<double>(range.lowest), static_cast<double>(range.highest));
            worst = std::max(worst, std::abs(static_cast<double>(results[pair]) - steps));
        }
        CHECK(worst <= 0.5 + 1.0 / 16); // rounded to nearest, but for what fp32 loses
    });
}

TEST_SUITE_BEGIN("bytes");

TEST_CASE("8-bit arithmetic gives the real result, rounded once") {
    using enum BinaryOperation;
    const std::pair<BinaryOperation, double (*)(double, double)> operations[] = {
        {Add, [](double a, double b) { return a + b; }},
        {Sub, [](double a, double b) { return a - b; }},
        {Mul, [](double a, double b) { return a * b; }},
        {Div, [](double a, double b) { return a / b; }},
        {Maximum, [](double a, double b) { return std::max(a, b); }},
        {Minimum, [](double a, double b) { return std::min(a, b); }},
        {SqDiff, [](double a, double b) { return (a - b) * (a - b); }},
        {FloorDiv, [](double a, double b) { return std::floor(a / b); }},
        // Whether a negative number has a power hangs on the exponent being whole, which it is as an fp32 value.
        {Power, [](double a, double b) { return std::pow(a, double{static_cast<float>(b)}); }},
    };
    for (const auto& operation : operations) {
        INFO(std::string(NameOf(operation.first)));
        CheckArithmetic([&](Net& net) { return net->AddElementwiseBinaryLayer(operation.first); }, operation.second);
    }
    CheckArithmetic([](Net& net) { return net->AddPreluLayer(); },
                    [](double x, double slope) { return x < 0 ? x * slope : x; });
}

TEST_CASE("8-bit values compare as their fp32 values do") {
    using enum ComparisonOperation;
    const std::pair<ComparisonOperation, std::function<bool(float, float)>> relations[] = {
        {Equal, std::equal_to()},  {NotEqual, std::not_equal_to()},
        {Greater, std::greater()}, {GreaterOrEqual, std::greater_equal()},
        {Less, std::less()},       {LessOrEqual, std::less_equal()}};
    ForEachPairs([&](const Pairs& pairs) {
        for (const auto& relation : relations) {
            Net net;
            net.Output(
                Net::Then(net->AddComparisonLayer(relation.first), {net.Input(pairs.left), net.Input(pairs.right)}));
            std::vector<int64_t> expected(65536);
            std::ranges::transform(Exactly(pairs.left), Exactly(pairs.right), expected.begin(), relation.second);
            CHECK_MESSAGE((RunEverywhere(net) == expected), NameOf(relation.first));
        }
    });
}

TEST_CASE("Plain bytes wrap or saturate") {
    using enum BinaryOperation;
    const std::pair<BinaryOperation, std::function<int64_t(int64_t, int64_t)>> operations[] = {
        {Add, std::plus()}, {Sub, std::minus()}, {Mul, std::multiplies()}};
    const std::pair<DataType, DataType> types[] = {
        {DataType::UInt8, DataType::UInt8}, {DataType::UInt8, DataType::Int16}, {DataType::Int8, DataType::Int8}};
    for (const auto& [input, output] : types) {
        const Pairs pairs(input == DataType::UInt8 ? DataType::QAsymmU8 : DataType::QAsymmS8, kScales[0]);
        const std::vector<int64_t> left = StoredValues(pairs.left);
        const std::vector<int64_t> right = StoredValues(pairs.right);
        const tenon::IntegerRange range = tenon::RangeOf(output);
        const int64_t span = range.highest - range.lowest + 1;
        for (const auto& operation : operations) {
            for (const ConvertPolicy policy : {ConvertPolicy::Wrap, ConvertPolicy::Saturate}) {
                Net net;
                const Slot first = net.Input(Stored({{65536}, input}, left));
                net.Output(net.Binary({operation.first, policy}, first, net.Input(Stored({{65536}, input}, right)),
                                      {{1}, output}));
                std::vector<int64_t> expected(65536);
                std::ranges::transform(left, right, expected.begin(), [&](int64_t a, int64_t b) {
                    const int64_t exact = operation.second(a, b);
                    return policy == ConvertPolicy::Wrap ? (exact - range.lowest + 256 * span) % span + range.lowest
                                                         : std::clamp(exact, range.lowest, range.highest);
                });
                CHECK((RunEverywhere(net) == expected));
            }
        }
    }
}

} // namespace
} // namespace test
