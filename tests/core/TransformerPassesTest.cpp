// The passes for transformers, each alone. tests/numerics has more spellings, and checks the results.
#include "Sketch.hpp"
#include "ops/FlowBuilder.hpp"
#include "ops/Transformer.hpp"
#include "rewrite/GrowingPorts.hpp"
#include "rewrite/Passes.hpp"

#include <doctest/doctest.h>

namespace tenon {
namespace {

struct Decoder : Sketch {
    /// [1, heads, n, 4], from a projection's layout.
    Operand NewHeads(size_t count) { return b.Transpose(Input({1, n, count, 4}), {0, 2, 1, 3}); }

    Operand Repeated(const Operand& x) {
        const Size tokens = SizesOf(x)[2];
        return b.Reshape(b.BroadcastTo(b.Reshape(x, {1, 2, 1, tokens, 4}), {1, 2, 3, tokens, 4}), {1, 6, tokens, 4});
    }

    Operand Multiply(const Operand& left, const Operand& right) {
        return b.Add(LayerType::BatchMatMul, armnn::BatchMatMulDescriptor(), {left, right});
    }

    /// Inputs 0 and 1 are the past, and outputs 0 and 1 the present.
    void AddBlock() {
        const Operand pasts[] = {Input({1, 2, 7, 4}), Input({1, 2, 7, 4})};
        const Operand keys = b.Concat({pasts[0], NewHeads(2)}, 2);
        const Operand values = b.Concat({pasts[1], NewHeads(2)}, 2);
        Output(keys);
        Output(values);
        const Operand scores =
            b.Times(Multiply(NewHeads(6), b.Transpose(Repeated(keys), {0, 1, 3, 2})), b.Scalar(0.5F));
        shares = b.Add(LayerType::Softmax, armnn::SoftmaxDescriptor(), {scores});
        Output(b.Transpose(Multiply(shares, Repeated(values)), {0, 2, 1, 3}));
    }

    Operand shares;
};

TEST_CASE_FIXTURE(Decoder, "FindTransformerLayers leaves a decoder's attention only the copies for its outputs") {
    AddBlock();
    FindTransformerLayers(graph);
    REQUIRE(Layers() == "Transpose Concat Transpose Concat Attention");
    const Layer& attention = Find(LayerType::Attention);
    const auto& descriptor = attention.Parameters<AttentionDescriptor>();
    CHECK(descriptor.scale == 0.5F);
    CHECK(descriptor.hasPast);
    CHECK(ToString(attention.inputs[1]) == "Float32[1,n,2,4]");
    CHECK(ToString(attention.outputs[0]) == "Float32[1,n,6,4]");
}

TEST_CASE_FIXTURE(Decoder, "FindTransformerLayers leaves attention whose weights are an output too") {
    AddBlock();
    Output(shares);
    FindTransformerLayers(graph);
    CHECK(Layers().find("Attention") == std::string::npos);
}

TEST_CASE_FIXTURE(Decoder, "GiveOnlyNewEntries leaves no layer that copies a cache") {
    AddBlock();
    const TiedPorts ties[] = {{0, 0}, {1, 1}};
    CHECK(FindGrowths(graph, ties).empty()); // while other layers read the present

    FindTransformerLayers(graph);
    const std::vector<Growth> growths = FindGrowths(graph, ties);
    REQUIRE(growths.size() == 2);
    CHECK(growths[0].length == n + 7);
    GiveOnlyNewEntries(graph, growths, Rewrites::All);
    CHECK(Layers() == "Attention Reshape Reshape");
    CHECK(ToString(Find(LayerType::Attention).inputs[AttentionDescriptor::kPastSlot]) == "Float32[7,1,2,4]");
    CHECK(ToString(PublicPorts(graph, LayerType::Output)[0]) == "Float32[n,1,2,4]");
}

TEST_CASE_FIXTURE(Decoder, "MakeGrowingGraph leaves no layer that copies a cache of a fixed length") {
    const Operand caches[] = {Input({1, 2, 7, 4}), Input({1, 2, 7, 4})};
    const Operand starts = Input({1}, {{1}, DataType::Signed32});
    const Operand keys = UpdateCache(b, caches[0], Input({1, 2, n, 4}), starts, 2, 7, /*clearsRest=*/false);
    const Operand values = UpdateCache(b, caches[1], Input({1, 2, n, 4}), starts, 2, 7, /*clearsRest=*/false);
    Output(keys);
    Output(values);
    Output(AttentionCall{.queries = {Input({1, 2, n, 4})}, .keys = {keys}, .values = {values}}.AddTo(b).tensor);

    const TiedPorts ties[] = {{0, 0}, {1, 1}};
    const GrowingGraph growing = MakeGrowingGraph(graph, ties, Rewrites::All);
    REQUIRE(growing.growths.size() == 2);
    CHECK_FALSE(HasLayer(*growing.graph, LayerType::CacheUpdate));
    CHECK(ToString(PublicPorts(*growing.graph, LayerType::Output)[0]) == "Float32[n,1,2,4]");
}

TEST_CASE_FIXTURE(Decoder, "MakeGrowingGraph takes the branch of a merged decoder in which the cache grows") {
    const Operand past = Input({n, 4});
    const Operand entry = Input({1, 4});
    const Operand isFirst = Input({1}, {{1}, DataType::Boolean});
    FlowBuilder flow(graph, Folding::None());
    const auto start = [&] { return OperandList{flow.Plus(entry, entry)}; };
    const auto goOn = [&] { return OperandList{flow.Concat({past, flow.Plus(entry, entry)}, 0)}; };
    Output(flow.TryToBranch(isFirst, start, goOn).value()[0]);
    flow.Finish();

    const TiedPorts ties[] = {{0, 0}};
    const GrowingGraph growing = MakeGrowingGraph(graph, ties, Rewrites::All);
    REQUIRE(growing.growths.size() == 1);
    CHECK(ToString(growing.growths[0].length) == "n+1");
    CHECK(growing.flag.value().input == 2);
    CHECK_FALSE(growing.flag.value().value);
    CHECK_FALSE(HasLayer(*growing.graph, LayerType::Concat));
}

TEST_CASE_FIXTURE(Decoder, "MergeEqualLayers merges layers with equal constants, and no others") {
    const Operand x = Input({n});
    Output(b.Times(b.Plus(x, b.Scalar(1)), b.Plus(x, b.Scalar(1))));
    Output(b.Plus(x, b.Scalar(2)));
    MergeEqualLayers(graph);
    CHECK(Layers() == "Addition Multiplication Addition");
}

} // namespace
} // namespace tenon
