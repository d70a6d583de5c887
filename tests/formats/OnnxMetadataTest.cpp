#include "Checks.hpp"
#include "Scoped.hpp"

#include <tenon/Files.hpp>

#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

namespace test {
namespace {

/// An image times weights, which are in another file.
std::string SaveDescribedOnnx(const TemporaryFolder& folder) {
    onnx::ModelProto model;
    REQUIRE(google::protobuf::TextFormat::ParseFromString(R"(
        ir_version: 8 producer_name: "exporter" producer_version: "2.1" doc_string: "Doubles" opset_import { version: 13 }
        metadata_props { key: "author" value: "a test" }
        metadata_props { key: "image.nominalpixelrange" value: "Normalized_1_1" }
        metadata_props { key: "Image.BitmapPixelFormat" value: "BGR8" }
        graph {
            initializer { name: "w" data_type: 1 data_location: EXTERNAL external_data { key: "location" value: "w.bin" } }
            node { op_type: "Mul" input: ["x", "w"] output: "y" }
            input { name: "w" type { tensor_type { elem_type: 1 shape {} } } }
            input { name: "x" type { denotation: "IMAGE" tensor_type { elem_type: 1 shape { dim { dim_value: 3 } } } } }
            output { name: "y" doc_string: "twice x" } })",
                                                          &model));
    tenon::WriteFiles({{folder / "m.onnx", model.SerializeAsString()}, {folder / "w.bin", {"\0\0\0\x40", 4}}});
    return folder / "m.onnx";
}

TEST_SUITE_BEGIN("formats");

TEST_CASE("An ONNX model's metadata has its properties, its producer and how its images are stored") {
    const TemporaryFolder folder;
    const tenon::ModelMetadata metadata = Model(SaveDescribedOnnx(folder)).Metadata();
    CHECK(metadata.entries.at("producer") == "exporter 2.1");
    CHECK(metadata.entries.at("description") == "Doubles");
    CHECK(metadata.entries.at("author") == "a test");
    REQUIRE(metadata.inputs.size() == 1);
    CHECK(metadata.inputs[0].content == tenon::ContentKind::BgrImage);
    CHECK(metadata.inputs[0].mean == std::vector{127.5F});
    CHECK(metadata.inputs[0].deviation == std::vector{127.5F});
    CHECK(metadata.outputs.at(0).description == "twice x");
}

TEST_CASE("ConvertModel replaces neither a model nor its external data") {
    const TemporaryFolder folder;
    const std::string path = SaveDescribedOnnx(folder);
    std::filesystem::create_symlink("w.bin", folder / "link");
    for (const char* target : {"m.onnx", "./w.bin", "link"}) {
        CheckHas(MessageOf([&] { tenon::ConvertModel(path, folder / target); }), {"would replace"});
    }
    const Model model(path);
    CHECK(model.Files() == std::vector{path, folder / "w.bin"});
    CHECK(model.Run({Floats({3}, {1, 2, 3})})[0].ToReals() == std::vector<float>{2, 4, 6});
}

TEST_SUITE_END();

} // namespace
} // namespace test
