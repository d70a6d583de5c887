#include "FakeDriver.hpp"

#include <tenon/Files.hpp>

#include <filesystem>
#include <fstream>

// The program cache and the tuning file.
namespace test {
namespace {

std::string TextOf(const std::string& path) {
    const tenon::AlignedVector<char> bytes = tenon::ReadFile(path);
    return {bytes.begin(), bytes.end()};
}

/// Whether loading had to compile. The results must be right either way.
bool Compiles(const tenon::ModelOptions& options = OnGpu()) {
    FakeDriver driver;
    CheckSame(TwoResults().Run(options), TwoResults().Run(On("CpuRef")));
    return driver.calls.contains("clCreateProgramWithSource");
}

TEST_SUITE_BEGIN("gpu_files");

TEST_CASE("The cache spares the second build, and a damaged entry costs one more") {
    const TemporaryFolder folder;
    const Variable cache("TENON_CACHE_DIR", folder / "cache");
    CHECK(Compiles());
    CHECK_FALSE(Compiles());

    const std::string entry = std::filesystem::directory_iterator(folder / "cache")->path();
    const std::string whole = TextOf(entry);
    for (const std::string& damaged :
         {whole.substr(0, whole.size() - 9), whole.substr(0, whole.size() - 9) + "123456789"}) {
        tenon::WriteFiles({{entry, damaged}});
        CHECK(Compiles());
        CHECK_FALSE(Compiles());
    }
}

TEST_CASE("The cache is bounded, leaves other files alone, and does without a folder") {
    const TemporaryFolder folder;
    for (const char* name : {"old.clbin", "notes.txt"}) {
        std::ofstream(folder / name).put('x');
        std::filesystem::resize_file(folder / name, 300 << 20);
    }
    const Variable cache("TENON_CACHE_DIR", folder.Path());
    CHECK(Compiles());
    CHECK_FALSE(std::filesystem::exists(folder / "old.clbin"));
    CHECK(std::filesystem::exists(folder / "notes.txt"));

    const Variable unwritable("TENON_CACHE_DIR", folder / "notes.txt/cache");
    CHECK(Compiles());
}

TEST_CASE("A cached network goes where the caller says") {
    const TemporaryFolder folder;
    const Variable noCache("TENON_CACHE_DIR", "");
    CHECK(Compiles(OnGpu({{"CachedNetworkFilePath", folder / "net"}, {"SaveCachedNetwork", true}})));
    CHECK_FALSE(Compiles(OnGpu({{"CachedNetworkFilePath", folder / "net"}})));
    CHECK(Compiles());
    CheckHas(MessageOf([] { Compiles(OnGpu({{"SaveCachedNetwork", true}})); }), {"needs CachedNetworkFilePath"});

    tenon::WriteFiles({{folder / "model", "weights"}});
    const auto overModel = [&] {
        Compiles(OnGpu({{"CachedNetworkFilePath", folder / "model"}, {"SaveCachedNetwork", true}}));
    };
    CheckHas(MessageOf(overModel), {"would replace this file"});
    CHECK(std::filesystem::file_size(folder / "model") == 7);
}

TEST_CASE("Tuning keeps what it finds, and what others have") {
    const TemporaryFolder folder;
    const std::string file = folder / "tuning.json";
    tenon::WriteFiles({{file, R"({"format_version": 1, "devices": {"Another": {"Shape": {"GROUP_SIZE": 3}}}})"}});
    const Net net = SmallConvolution(DataType::QAsymmS8);
    const tenon::ModelOptions options = OnGpu({{"TuningLevel", 1}, {"TuningFile", file}});
    CheckSame(net.Run(options), net.Run(On("CpuRef")));
    CheckHas(TextOf(file), {"Another", gpu::Context::Default().DeviceName(),
                            "Convolution2d QAsymmS8[1,4,5,32] by [10,3,3,32] to [1,3,5,10]", "SLICES"});

    const Variable noCache("TENON_CACHE_DIR", "");
    FakeDriver driver;
    net.Load(options);
    CHECK(driver.calls["clBuildProgram"] == 1);
}

TEST_CASE("A file that is no tuning file of this version gets a warning and is left as it is, and the network runs") {
    const TemporaryFolder folder;
    const std::string file = folder / "tuning";
    for (const auto& [content, cause] : {std::pair("gemm_mm;4;1;1\n", "not a tuning file"),
                                         std::pair(R"({"format_version": 2})", "format version 2")}) {
        tenon::WriteFiles({{file, content}});
        const CapturedLog log;
        CheckSame(TwoResults().Run(OnGpu({{"TuningLevel", 1}, {"TuningFile", file}})), TwoResults().Run(On("CpuRef")));
        CheckHas(log.Text(), {file, cause, "untuned"});
        CHECK(TextOf(file) == content);
    }
}

} // namespace
} // namespace test
