#include "Checks.hpp"
#include "OnnxText.hpp"
#include "Scoped.hpp"

#include <armnnOnnxParser/IOnnxParser.hpp>

#include <filesystem>
#include <fstream>

// The parser's API and its refusals. The operators are checked by tools/check_onnx_nodes.py and check_onnx_runtime.py.
namespace test {
namespace {

using armnnOnnxParser::IOnnxParser;

std::string OnnxRefusal(const std::string& body, int opset = 13) {
    return MessageOf<ParseException>(
        [&] { IOnnxParser::Create()->CreateNetworkFromString(OnnxText(body, opset), OneImage()); });
}

Array RunOneImage(const INetwork& network) { return Model(network).Run({Floats({1, 2, 1, 2}, {1, 2, 3, 4})})[0]; }

TEST_SUITE_BEGIN("formats");

TEST_CASE("An ONNX convolution takes in its batch normalization, and no transpose is left before the next") {
    const auto parser = IOnnxParser::Create();
    const INetworkPtr network = parser->CreateNetworkFromString(OnnxText(R"(
        initializer { name: "w" dims: [2, 2, 1, 1] data_type: 1 float_data: [1, 10, 0, -1] }
        initializer { name: "halves" dims: 2 data_type: 10 int32_data: [16384, 17408] }
        initializer { name: "ones" dims: 2 data_type: 1 float_data: [1, 1] }
        node { op_type: "Conv" input: ["x", "w"] output: "a" }
        node { op_type: "BatchNormalization" input: ["a", "halves", "ones", "ones", "ones"] output: "b"
               attribute { name: "epsilon" type: FLOAT f: 0 } }
        node { op_type: "Relu" input: "b" output: "c" }
        node { op_type: "Conv" input: ["c", "w"] output: "y" })"),
                                                                OneImage());
    CHECK(RunOneImage(*network).ToReals() == std::vector<float>{61, 83, 0, 0});
    CHECK(parser->GetNetworkInputBindingInfo("x").second.IsConstant());
    CHECK(parser->GetNetworkOutputBindingInfo("y").second.GetShape() == TensorShape({1, 2, 1, 2}));
    std::string operations;
    const Model model(*network);
    for (const tenon::LayerReport& layer : model.Report().layers) {
        operations += layer.operation + " ";
    }
    CHECK(operations == "Transpose Convolution2d ReLu Convolution2d Transpose ");
}

TEST_CASE("What ONNX has and Tenon lacks is refused by name") {
    CheckHas(
        OnnxRefusal(
            R"(node { op_type: "StringSplit" input: "x" output: "a" } node { op_type: "RegexFullMatch" input: "a" output: "y" })"),
        {"RegexFullMatch (opset 13), StringSplit (opset 13)"});
    CheckHas(
        OnnxRefusal(
            R"(node { op_type: "Relu" name: "r" input: "x" output: "y" attribute { name: "slope" type: INT i: 2 } })"),
        {"node 0 'r' (Relu, opset 13)", "'slope' is not supported"});
    CheckHas(
        OnnxRefusal(
            R"(node { op_type: "Gelu" input: "x" output: "y" attribute { name: "approximate" type: STRING s: "fast" } })"),
        {"approximate = 'fast' is not supported"});
    CheckHas(OnnxRefusal(R"(node { op_type: "Relu" input: "z" output: "y" })"), {"gives 'z'"});
    CheckHas(OnnxRefusal("", 99), {"opset 99"});
    CheckHas(OnnxRefusal("nod {"), {"line 1"});
}

TEST_CASE("A free dimension without a size names the way to give one") {
    const std::string text = OnnxText(R"(node { op_type: "Relu" input: "x" output: "y" })");
    CheckHas(MessageOf<ParseException>([&] { IOnnxParser::Create()->CreateNetworkFromString(text); }),
             {"Float32[batch,2,1,2]", "inputShapes"});
}

TEST_CASE("External data is read from the model's folder only") {
    namespace fs = std::filesystem;
    const TemporaryFolder root;
    const fs::path folder = root / "model";
    fs::create_directory(folder);
    const float values[] = {0, 10, 20};
    for (const fs::path& file : {folder / "inside", fs::path(root / "outside")}) {
        std::ofstream(file).write(reinterpret_cast<const char*>(values), sizeof(values));
    }
    fs::create_symlink(fs::path(root / "outside"), folder / "link");
    const auto load = [&](const std::string& location, int offset = 4) {
        std::ofstream(folder / "model.txt")
            << OnnxText(R"(node { op_type: "Add" input: ["x", "w"] output: "y" }
            initializer { name: "w" dims: 2 data_type: 1 data_location: EXTERNAL external_data { key: "location" value: ")" +
                        location + R"(" } external_data { key: "offset" value: ")" + std::to_string(offset) + "\" } }");
        return IOnnxParser::Create()->CreateNetworkFromTextFile((folder / "model.txt").c_str(), OneImage());
    };
    CHECK(RunOneImage(*load("inside")).ToReals() == std::vector<float>{11, 22, 13, 24});
    for (const std::string& location : {std::string("../outside"), root / "outside", std::string("link")}) {
        CheckHas(MessageOf<ParseException>([&] { load(location); }), {"outside the model's folder"});
    }
    CheckHas(MessageOf<ParseException>([&] { load("missing"); }), {"'missing' is not beside the model"});
    CheckHas(MessageOf<ParseException>([&] { load("inside", 8); }), {"cut short"});
}

} // namespace
} // namespace test
