#include "Checks.hpp"

namespace test {

void CheckHas(const std::string& text, const std::vector<std::string>& parts) {
    for (const std::string& part : parts) {
        CHECK_MESSAGE(text.find(part) != std::string::npos, "'", part, "' is not in: ", text);
    }
}

void CheckSame(const std::vector<Array>& actual, const std::vector<Array>& expected,
               const tenon::Tolerance& tolerance) {
    REQUIRE(actual.size() == expected.size());
    for (size_t output = 0; output < actual.size(); ++output) {
        CAPTURE(output);
        CHECK(tenon::DimsOf(actual[output].Info()) == tenon::DimsOf(expected[output].Info()));
        CHECK(tenon::Difference(actual[output], expected[output], tolerance).value_or("") == "");
    }
}

void CheckEverywhere(const Net& net, const Array& expected, const tenon::Tolerance& tolerance) {
    for (const tenon::ModelOptions& path : EveryCpuPath()) {
        INFO(Describe(path));
        CheckSame(net.Run(path), {expected}, tolerance);
    }
}

} // namespace test
