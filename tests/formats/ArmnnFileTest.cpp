// Files in Arm NN's current layout. Those in the old one are written by Arm NN itself, in tests/package.
#include "ArmnnFile.hpp"
#include "Checks.hpp"

#include <armnnDeserializer/IDeserializer.hpp>

namespace test {
namespace {

INetworkPtr Deserialize(const std::vector<uint8_t>& bytes) {
    return armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(bytes);
}

TEST_SUITE_BEGIN("formats");

TEST_CASE("A file in the current layout gives its result, in the shape that it declares") {
    const std::vector<Array> outputs = Model(*Deserialize(ArmnnFile())).Run({Floats({1, 1, 2, 2}, {1, 1, 2, -1})});
    CHECK(outputs.at(0) == Floats({1}, {7 * 7 + 2 * 2}));
}

TEST_CASE("A -1 in a Reshape of an Arm NN file stands for the size that is left") {
    const std::vector<float> values = {1, 2, 3, 4, 5, 6};
    CHECK(Model(*Deserialize(ArmnnReshapeFile({-1, 2}))).Run({Floats({2, 3}, values)}).at(0) == Floats({3, 2}, values));
    CheckHas(MessageOf<ParseException>([] { Deserialize(ArmnnReshapeFile({-1, 4})); }), {"layer 1", "-1"});
}

TEST_CASE("Layers that Tenon lacks are named") {
    CheckHas(MessageOf<ParseException>([] { Deserialize(ArmnnFile(39)); }), {"layer 4", "Merge"});
    CheckHas(MessageOf<ParseException>([] { Deserialize(ArmnnFile(200)); }), {"number 200"});
}

TEST_CASE("A damaged Arm NN file loads or is refused") {
    const std::vector<uint8_t> whole = ArmnnFile();
    size_t refused = 0;
    for (size_t place = 0; place < whole.size(); ++place) {
        std::vector<uint8_t> changed = whole;
        changed[place] ^= 0x81;
        for (const auto& bytes : {changed, std::vector(whole.begin(), whole.begin() + static_cast<ptrdiff_t>(place))}) {
            refused += MessageOf<ParseException>([&] { Deserialize(bytes); }) == "nothing was thrown" ? 0 : 1;
        }
    }
    CHECK(refused > whole.size());
}

} // namespace
} // namespace test
