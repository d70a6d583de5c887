#include "Checks.hpp"
#include "TfLiteWriter.hpp"

#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <tenon/Files.hpp>

#include <random>

namespace test {
namespace {

using enum DataType;

enum Builtin : uint8_t { kAdd = 0, kHashtableLookup = 10, kRelu = 19, kSkipGram = 30 };

/// y = x + x, to be spoiled.
struct Doubling : TfLiteWriter {
    std::string Fault() {
        return MessageOf<ParseException>([&] { Parse(Finish({x}, {y})); });
    }

    int x = Tensor("x", {{2}, Signed32});
    int y = Tensor("y", {{2}, Signed32});
    tflite::OperatorT& add = Operator(kAdd, {x, x}, {y});
};

std::vector<uint8_t> DigitsModel() {
    const tenon::AlignedVector<char> bytes = tenon::ReadFile(TENON_DIGITS_MODEL);
    return {bytes.begin(), bytes.end()};
}

TEST_SUITE_BEGIN("formats");

TEST_CASE("The parser gives a model's names and bindings") {
    const auto parser = armnnTfLiteParser::ITfLiteParser::Create();
    CHECK(parser->CreateNetworkFromBinaryFile(TENON_DIGITS_MODEL) != nullptr);
    CHECK(parser->GetSubgraphCount() == 1);
    CHECK(parser->GetSubgraphOutputTensorNames(0) == std::vector<std::string>{"probabilities"});
    const TensorInfo input = parser->GetNetworkInputBindingInfo(0, "image").second;
    CHECK(tenon::ToString(input) == "QAsymmS8[1,8,8,1]");
    CHECK(input.GetQuantizationOffset() == -128);
    CheckHas(MessageOf([&] { parser->GetNetworkInputBindingInfo(0, "picture"); }), {"'picture'", "'image'"});
    CheckHas(MessageOf<FileNotFoundException>([&] { parser->CreateNetworkFromBinaryFile("absent.tflite"); }),
             {"absent.tflite", "No such file"});
}

TEST_CASE("A model in parts reads its buffers where the caller has them, at any alignment") {
    TfLiteWriter writer;
    const int x = writer.Tensor("x", {{2}, Signed32});
    const int y = writer.Tensor("y", {{2}, Signed32});
    writer.Operator(kAdd, {x, writer.Integers({0, 0})}, {y});
    const std::vector<uint8_t> bytes = writer.Finish({x}, {y});
    const std::string_view file(reinterpret_cast<const char*>(bytes.data()), bytes.size());

    alignas(int32_t) const char elements[] = {0, 0, 0, 0, 1, 0, 0, 0, 2};
    for (const size_t start : {0U, 1U}) {
        std::vector<std::string_view> buffers(writer.model.buffers.size());
        buffers.back() = {elements + start, 8};
        const Model model = Model::FromTfLiteParts(file, buffers, On("CpuRef"));
        const std::vector<int64_t> sums =
            start == 0 ? std::vector<int64_t>{5, 8} : std::vector<int64_t>{5 + (1 << 24), 7 + (2 << 24)};
        CheckSame(model.Run({Stored({{2}, Signed32}, {5, 7})}), {Stored({{2}, Signed32}, sums)});
        CheckHas(MessageOf([&] { model.ToBytes(); }), {"borrows its buffers"});
    }
    CheckHas(MessageOf<ParseException>([&] { Model::FromTfLiteParts(file, {}); }), {"needs buffer"});
}

TEST_CASE_FIXTURE(Doubling, "Integers wrap, as TFLite's do, before a fused activation") {
    tflite::AddOptionsT options;
    options.activation = tflite::Activation::Relu;
    add.options.Set(options);
    CheckSame(Model(*Parse(Finish({x}, {y}))).Run({Stored({{2}, Signed32}, {INT32_MAX, 4})}),
              {Stored({{2}, Signed32}, {0, 8})});
}

TEST_CASE_FIXTURE(Doubling, "Every unsupported operator is named at once") {
    Operator(kSkipGram, {y}, {Tensor("z", {{2}, Signed32})});
    Operator(kHashtableLookup, {y}, {Tensor("w", {{2}, Signed32})});
    CheckHas(Fault(), {"unsupported operators: HASHTABLE_LOOKUP, SKIP_GRAM"});
}

TEST_CASE_FIXTURE(Doubling, "An unsound graph gets a message that names the cause") {
    SUBCASE("a cycle") {
        add.inputs[1] = Tensor("z", {{2}, Signed32});
        Operator(kRelu, {y}, {add.inputs[1]});
        CheckHas(Fault(), {"'z'", "cycle"});
    }
    SUBCASE("a tensor that nothing writes") {
        add.inputs[1] = Tensor("z", {{2}, Signed32});
        CheckHas(Fault(), {"'z' is not connected"});
    }
    SUBCASE("an index out of range") {
        add.inputs[1] = 99;
        CheckHas(Fault(), {"no tensor 99"});
    }
    SUBCASE("a short buffer") {
        add.inputs[1] = Integers({1, 2});
        model.buffers.back()->data.pop_back();
        CheckHas(Fault(), {"its buffer has 7 bytes"});
    }
    SUBCASE("a type that Tenon lacks") {
        Graph().tensors[0]->type = tflite::TensorType::String;
        CheckHas(Fault(), {"'x'", "String"});
    }
}

TEST_CASE("An empty, foreign or truncated file is refused") {
    CheckHas(MessageOf<ParseException>([] { Parse({}); }), {"empty"});
    CheckHas(MessageOf<ParseException>([] { Parse(std::vector<uint8_t>(100, 'x')); }), {"not a TFLite model"});
    const std::vector<uint8_t> whole = DigitsModel();
    for (size_t size = 8; size + 8 < whole.size(); size += 97) {
        CheckHas(MessageOf<ParseException>([&] { Parse({whole.data(), whole.data() + size}); }), {"truncated"});
    }
}

TEST_CASE("A model with changed bytes runs or is refused") {
    const std::vector<uint8_t> whole = DigitsModel();
    std::mt19937 bits(static_cast<uint32_t>(whole.size()));
    const CapturedLog fallbacks;
    size_t refused = 0;
    for (int round = 0; round < 600; ++round) {
        std::vector<uint8_t> bytes = whole;
        for (int change = 0; change < 4; ++change) {
            bytes[bits() % bytes.size()] ^= 1U << bits() % 4;
        }
        try {
            const Model model(*Parse(bytes));
            if (model.Inputs().size() == 1 && model.Inputs()[0].info.GetNumElements() < 1000) {
                model.Run({Array(model.Inputs()[0].info)});
            }
        } catch (const Exception&) {
            ++refused;
        }
    }
    CHECK(refused > 50);
}

} // namespace
} // namespace test
