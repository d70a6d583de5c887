#include "ops/Idioms.hpp"
#include "ops/ShapeArithmetic.hpp"
#include "ops/Transformer.hpp"
#include "rewrite/Patterns.hpp"

#include <algorithm>
#include <limits>

// Exporters build a mask with an element for each query and key, out of a triangle and a row of padding. With the
// triangle as the layer's own window, only the row is left, and memory grows in step with the length.
namespace tenon {
namespace {

/// The first of `count` integers that go up by 1 along one of the mask's axes, which is its only one longer than 1.
std::optional<Size> StartOfRange(const Rewriter& r, const Operand& places, size_t axis, Size count) {
    Sizes sizes = SizesOf(places);
    sizes.insert(sizes.begin(), 4 - sizes.size(), 1);
    Sizes wanted(4, 1);
    wanted[axis] = count;
    if (sizes != wanted || !IsIntegerType(places.info.GetDataType())) {
        return std::nullopt;
    }

    Operand range = places;
    while (const Layer* reshape = r.Producer(range, LayerType::Reshape)) {
        range = reshape->inputs[0];
    }
    if (r.Producer(range, LayerType::Iota) != nullptr) {
        return 0;
    }
    const Layer* sum = MadeBy(r, range, ElementwiseOp::Addition);
    if (sum == nullptr) {
        return std::nullopt;
    }
    return InEitherOrder(*sum, [&](const Operand& counting, const Operand& start) -> std::optional<Size> {
        const std::optional<Sizes> elements = CountOf(start) == 1 ? ElementsOf(start) : std::nullopt;
        return elements && r.Producer(counting, LayerType::Iota) != nullptr ? std::optional(elements->at(0))
                                                                            : std::nullopt;
    });
}

/// Whether a condition says that a key's position is at most the query's.
bool IsCausalTriangle(const Rewriter& r, const Operand& condition, const AttentionCall& call) {
    const Layer* atMost = MadeBy(r, condition, ElementwiseOp::LessOrEqual);
    const Layer* comparison = atMost != nullptr ? atMost : MadeBy(r, condition, ElementwiseOp::GreaterOrEqual);
    if (comparison == nullptr || call.counts) {
        return false;
    }
    const size_t keySlot = atMost != nullptr ? 0 : 1;
    const std::optional<Size> firstKey =
        StartOfRange(r, comparison->inputs[keySlot], 3, call.PastTokens() + call.keys.Tokens());
    const std::optional<Size> firstQuery = StartOfRange(r, comparison->inputs[1 - keySlot], 2, call.queries.Tokens());
    return firstKey && firstQuery && *firstQuery - *firstKey == call.PastTokens();
}

/// The conditions that must all hold for this one to, without their broadcasts and without those that always do.
void ListConditions(const Rewriter& r, const Operand& condition, std::vector<Operand>& list, size_t depth = 0) {
    constexpr size_t kDeepest = 4;
    const Operand source = BeforeBroadcast(r, condition);
    const Layer* both = MadeBy(r, source, ElementwiseOp::LogicalAnd);
    if (both != nullptr && depth < kDeepest) {
        ListConditions(r, both->inputs[0], list, depth + 1);
        ListConditions(r, both->inputs[1], list, depth + 1);
    } else if (UniformFloatOf(r, source) != 1.0F) {
        list.push_back(source);
    }
}

bool SimplifyConditions(Rewriter& r, AttentionCall& call, const Operand& mask) {
    std::vector<Operand> conditions;
    ListConditions(r, mask, conditions);
    const bool isCausal =
        std::erase_if(conditions, [&](const Operand& condition) { return IsCausalTriangle(r, condition, call); }) > 0;
    if (!isCausal && !conditions.empty()) {
        return false;
    }
    if (isCausal) {
        call.descriptor.lookAhead = 0;
    }
    call.mask.reset();
    for (const Operand& condition : conditions) {
        call.mask = call.mask ? Both(r, *call.mask, condition) : condition;
    }
    return true;
}

} // namespace

bool SimplifyMask(Rewriter& r, AttentionCall& call) {
    if (!call.mask) {
        return false;
    }
    const Operand mask = *call.mask;
    if (const Operand source = BeforeBroadcast(r, mask); !AreSameTensor(source, mask)) {
        call.mask = source;
        return true;
    }
    if (mask.info.GetDataType() == DataType::Boolean) {
        return SimplifyConditions(r, call, mask);
    }
    if (UniformFloatOf(r, mask) == 0.0F) {
        call.mask.reset();
        return true;
    }
    const Layer* choice = MadeBy(r, mask, ElementwiseOp::Select);
    if (choice != nullptr && SingleFloatOf(choice->inputs[1]) == 0.0F &&
        SingleFloatOf(choice->inputs[2]) == -std::numeric_limits<float>::infinity()) {
        call.mask = choice->inputs[0];
        return true;
    }
    return false;
}

} // namespace tenon
