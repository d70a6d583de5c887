#include "formats/onnx/AttentionParts.hpp"

#include <cmath>

namespace tenon::onnx {

size_t HeadCount(Importer& in, const std::string& attribute) {
    const size_t count = Unsigned(in.Int(attribute), attribute.c_str());
    Require(count > 0, "{} is 0", attribute);
    return count;
}

Heads SplitHeads(Importer& in, const Operand& x, Size count) {
    const Sizes sizes = SizesOf(x);
    Require(sizes.size() == 3 ? IsEqual(sizes[2] % count, 0) : Condition(false),
            "{} must be [batch, tokens, hidden], with a hidden size that divides into {} heads", sizes, count);
    return {in.Reshape(x, {sizes[0], sizes[1], count, sizes[2] / count}), Heads::kTokensBeforeHeads};
}

Operand JoinHeads(Importer& in, const Heads& heads) {
    return in.Reshape(heads.WithTokensAt(in, Heads::kTokensBeforeHeads),
                      {heads.Batch(), heads.Tokens(), heads.Count() * heads.Depth()});
}

Heads HeadsFirst(const Operand& x) {
    Require(RankOf(x) == 4, "{} must be [batch, heads, tokens, depth]", SizesOf(x));
    return {x, Heads::kHeadsBeforeTokens};
}

float ScaleOfScores(Importer& in, Size depth) {
    const float stated = in.Real("scale", 0);
    return stated != 0 ? stated : 1 / std::sqrt(static_cast<float>(std::max<int64_t>(depth.Number(), 1)));
}

Operand Present(Importer& in, const std::optional<Heads>& past, const Heads& current) {
    const Operand latest = current.WithTokensAt(in, Heads::kHeadsBeforeTokens);
    return past ? in.Concat({past->tensor, latest}, Heads::kHeadsBeforeTokens) : latest;
}

Heads Rotated(Importer& in, const Heads& x, const Operand& cosines, const Operand& sines, bool isInterleaved) {
    const auto forAllHeads = [&](const Operand& table) {
        Sizes sizes = SizesOf(table);
        Require(sizes.size() == 3, "the cosines and the sines must be [batch, tokens, pairs], but one is {}", sizes);
        sizes.insert(sizes.begin() + static_cast<ptrdiff_t>(x.Axes()[1]), 1);
        return in.Reshape(table, sizes);
    };
    std::vector<Operand> inputs = {x.tensor, forAllHeads(cosines), forAllHeads(sines)};
    RotaryDescriptor descriptor;
    descriptor.width = Unsigned(2 * SizesOf(cosines).back().Number(), "the rotated width");
    descriptor.isInterleaved = isInterleaved;
    return {in.Add(LayerType::Rotary, descriptor, std::move(inputs)), x.tokenAxis};
}

Heads RotatedAt(Importer& in, const Heads& x, const Operand& cosines, const Operand& sines, const Operand& positions,
                bool isInterleaved) {
    Require(RankOf(cosines) == 2 && RankOf(sines) == 2 && RankOf(positions) == 2,
            "the cosines {}, the sines {} and the positions {} must all be matrices", SizesOf(cosines), SizesOf(sines),
            SizesOf(positions));
    const auto rows = [&](const Operand& table) {
        return in.Add(LayerType::Gather, armnn::GatherDescriptor(0), {table, positions});
    };
    return Rotated(in, x, rows(cosines), rows(sines), isInterleaved);
}

} // namespace tenon::onnx
