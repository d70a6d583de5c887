// A Session's tied cache through the C++ API. tests/numerics/test_generation.py compares more forms with ONNX Runtime.
#include "Checks.hpp"

#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

namespace test {
namespace {

/// Causal attention of x to itself, with two heads of 3.
Model LoadTinyDecoder(const tenon::ModelOptions& options) {
    const auto input = [](const std::string& name, const std::string& tokens) {
        return R"(input { name: ")" + name + R"(" type { tensor_type { elem_type: 1 shape { dim { dim_value: 1 }
            dim { dim_value: 2 } dim { dim_param: ")" +
               tokens + R"(" } dim { dim_value: 3 } } } } })";
    };
    const std::string text = R"(ir_version: 8 opset_import { version: 23 } graph {
        node { op_type: "Attention" input: ["x", "x", "x", "", "past_key", "past_value"]
               output: ["y", "present_key", "present_value"] attribute { name: "is_causal" type: INT i: 1 } }
        output { name: "present_key" } output { name: "y" } output { name: "present_value" })" +
                             input("past_key", "past") + input("x", "length") + input("past_value", "past") + "}";
    onnx::ModelProto model;
    REQUIRE(google::protobuf::TextFormat::ParseFromString(text, &model));
    const std::string bytes = model.SerializeAsString();
    return Model::FromBytes(bytes.data(), bytes.size(), options);
}

Array RandomTokens(unsigned int count, uint32_t seed) { return Random({{1, 2, count, 3}, DataType::Float32}, seed); }

TEST_SUITE_BEGIN("formats");

TEST_CASE("A session that keeps a cache gives what runs do that pass it back") {
    for (const tenon::ModelOptions& options : EveryCpuPath()) {
        CAPTURE(Describe(options));
        const Model model = LoadTinyDecoder(options);
        tenon::Session session(model);
        REQUIRE(session.Inputs().size() == 1);
        REQUIRE(session.Outputs().at(0).name == "y");

        std::vector<Array> plain = {RandomTokens(0, 0), {}, RandomTokens(0, 0)};
        std::vector<Array> outputs;
        uint32_t seed = 0;
        for (const unsigned int count : {3U, 1U, 1U, 70U, 1U}) {
            const Array x = RandomTokens(count, ++seed);
            plain = model.Run({plain[0], x, plain[2]});
            session.Run({x}, outputs);
            CheckSame(outputs, {plain[1]});
        }
        CHECK((session.Tied("past_key") == plain[0]));
    }
}

TEST_CASE("A session ties only what it is told to, and refuses a tied tensor of another shape") {
    const Model model = LoadTinyDecoder({});
    CHECK(tenon::Session(model, {}).Inputs().size() == 3);

    tenon::Session session(model, {{"present_key", "past_key"}});
    CHECK(session.Run({RandomTokens(2, 1), RandomTokens(0, 0)}).size() == 2);
    CHECK(session.Tied("past_key").Info().GetShape() == TensorShape({1, 2, 2, 3}));
    CheckHas(MessageOf([&] { session.SetTied("past_key", Floats({2}, {1, 2})); }), {"'past_key' must be"});
    CheckHas(MessageOf([&] { session.Run({RandomTokens(1, 1)}); }), {"2 inputs that are not tied"});
}

} // namespace
} // namespace test
