#include "ops/Random.hpp"

#include "ops/Arguments.hpp"

#include <unistd.h>

#include <numbers>

namespace tenon {

uint64_t RandomKey(int64_t seed, bool isFresh) {
    auto key = static_cast<uint64_t>(seed);
    if (isFresh && getentropy(&key, sizeof(key)) != 0) {
        throw armnn::RuntimeException("the system gives no random numbers");
    }
    return key;
}

std::vector<Operand> InferRandom(const Layer& layer) {
    const auto& descriptor = layer.Parameters<RandomDescriptor>();
    Require(layer.Input().GetDataType() == DataType::Signed64 && RankOf(layer.inputs[0]) == 0,
            "the seed is {}, but must be a Signed64 scalar", layer.inputs[0]);
    Operand output{0, {{1}, DataType::Float32}};
    SetSizes(output, FieldOf(descriptor, "OutputShape", descriptor.shape));
    return {output};
}

bool IsFreshlyRandom(const Layer& layer) {
    return layer.type == LayerType::Random && layer.Parameters<RandomDescriptor>().isFresh;
}

Operand RandomUniform(Builder& b, const Sizes& sizes, std::optional<int64_t> seed) {
    RandomDescriptor descriptor;
    SetField(descriptor, "OutputShape", NoneNegative(sizes, "a size of the shape"));
    descriptor.isFresh = !seed.has_value();
    return b.Add(LayerType::Random, descriptor, {b.Integers({}, {seed.value_or(0)}, DataType::Signed64)});
}

/// By Box and Muller's transform.
Operand RandomNormal(Builder& b, const Sizes& sizes, std::optional<int64_t> seed) {
    using enum armnn::UnaryOperation;
    constexpr int64_t kOtherStream = 0x5555555555555555; // so that the angles' seed is not one that a user would choose
    const Operand lengths = RandomUniform(b, sizes, seed);
    const Operand turns = RandomUniform(b, sizes, seed ? std::optional(*seed ^ kOtherStream) : std::nullopt);
    return b.Times(b.Unary(Sqrt, b.Times(b.Unary(Log, lengths), b.Scalar(-2))),
                   b.Unary(Cos, b.Times(turns, b.Scalar(2 * std::numbers::pi_v<float>))));
}

/// With Gumbel's noise added to the logits, each class is the largest with just its probability.
Operand RandomClasses(Builder& b, const Operand& logits, Size samples, std::optional<int64_t> seed) {
    using enum armnn::UnaryOperation;
    const Sizes sizes = SizesOf(logits);
    Require(sizes.size() == 2, "the input {} must have 2 dimensions", logits);
    const Operand uniform = RandomUniform(b, {sizes[0], samples, sizes[1]}, seed);
    const Operand noisy = b.Minus(b.Reshape(b.As(logits, uniform.info), {sizes[0], 1, sizes[1]}),
                                  b.Unary(Log, b.Unary(Neg, b.Unary(Log, uniform))));
    armnn::ArgMinMaxDescriptor largest;
    largest.m_Function = armnn::ArgMinMaxFunction::Max;
    largest.m_Axis = 2;
    return b.Add(LayerType::ArgMinMax, largest, {noisy}, {{1}, DataType::Signed32});
}

} // namespace tenon
