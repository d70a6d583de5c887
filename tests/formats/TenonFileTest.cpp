#include "Checks.hpp"
#include "Scoped.hpp"

#include <tenon/Files.hpp>

namespace test {
namespace {

void CheckIsDigitsModel(const std::string& path) {
    const Model original(TENON_DIGITS_MODEL);
    const Model saved(path);
    CHECK(saved.Inputs().at(0).name == "image");
    CHECK(saved.Outputs().at(0).info == original.Outputs()[0].info);
    for (uint32_t seed = 0; seed < 10; ++seed) {
        const std::vector<Array> inputs = {Random(original.Inputs()[0].info, seed)};
        CheckSame(saved.Run(inputs), original.Run(inputs));
    }
}

TEST_SUITE_BEGIN("formats");

TEST_CASE("A converted model gives the same bytes, and converts to the same file") {
    const TemporaryFolder folder;
    tenon::ConvertModel(TENON_DIGITS_MODEL, folder / "once.tenon");
    tenon::ConvertModel(folder / "once.tenon", folder / "twice.tenon");
    CheckIsDigitsModel(folder / "once.tenon");
    CHECK((tenon::ReadFile(folder / "once.tenon") == tenon::ReadFile(folder / "twice.tenon")));
}

TEST_CASE("A file of format version 1 opens") { CheckIsDigitsModel(TENON_SOURCE_DIR "/tests/formats/digits-v1.tenon"); }

TEST_CASE("A truncated file is refused, and a failed conversion leaves its target whole") {
    const TemporaryFolder folder;
    tenon::ConvertModel(TENON_DIGITS_MODEL, folder / "whole.tenon");
    const tenon::AlignedVector<char> whole = tenon::ReadFile(folder / "whole.tenon");
    for (const size_t size : {size_t{20}, whole.size() / 10, whole.size() - 1}) {
        tenon::WriteFiles({{folder / "cut.tenon", {whole.data(), size}}});
        CheckHas(MessageOf<ParseException>([&] { tenon::ConvertModel(folder / "cut.tenon", folder / "whole.tenon"); }),
                 {"cut.tenon", "truncated"});
    }
    CHECK((tenon::ReadFile(folder / "whole.tenon") == whole));
}

} // namespace
} // namespace test
