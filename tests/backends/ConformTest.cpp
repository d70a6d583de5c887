#include "Checks.hpp"
#include "Scoped.hpp"

#include <tenon/backend/Conform.hpp>
#include <tenon/backend/Plugin.hpp>

#include <filesystem>
#include <map>

namespace test {
namespace {

using tenon::Layer;
using tenon::TensorPack;

enum class Flaw {
    None,
    RoundsHalvesAway,
    SwapsOperands,
    Truncates,
    IgnoresBroadcast,
    WritesPastTheEnd,
    ChangesItsInput,
    SkipsTheLast,
    Throws
};

int64_t Round(Flaw flaw, double steps) {
    const double nearest = flaw == Flaw::RoundsHalvesAway ? std::round(steps) : std::nearbyint(steps);
    const double whole = flaw == Flaw::Truncates ? std::trunc(steps) : nearest;
    return tenon::Truncate(whole, {INT32_MIN, INT32_MAX});
}

void Subtract(Flaw flaw, const Layer& layer, const TensorPack& pack) {
    const tenon::ElementType output(layer.Output());
    const tenon::Broadcast broadcasts[] = {{layer, 0}, {layer, 1}};
    const size_t count = layer.Output().GetNumElements();
    for (size_t index = 0; index < count - (flaw == Flaw::SkipsTheLast ? 1 : 0); ++index) {
        const auto load = [&](size_t slot) {
            return tenon::ElementType(layer.Input(slot))
                .LoadReal<double>(pack.inputs[slot], flaw == Flaw::IgnoresBroadcast ? index : broadcasts[slot](index));
        };
        const double difference = flaw == Flaw::SwapsOperands ? load(1) - load(0) : load(0) - load(1);
        output.StoreInteger(pack.outputs[0], index, Round(flaw, difference / output.scale) + output.offset);
    }
    if (flaw == Flaw::WritesPastTheEnd && count % 2 == 1) {
        pack.Output<int8_t>(0)[count] = 0;
    }
    if (flaw == Flaw::ChangesItsInput) {
        ++*const_cast<uint8_t*>(pack.Input<uint8_t>(1));
    }
    if (flaw == Flaw::Throws) {
        throw std::runtime_error("out of order");
    }
}

tenon::ConformResult ConformWith(Flaw flaw, const tenon::ConformOptions& options = {}) {
    tenon::Backend backend;
    backend.factory.Add(LayerType::Subtraction, {DataType::QAsymmS8}, [=](const Layer& layer) {
        return tenon::Workload{"Flawed", [=](const TensorPack& pack) { Subtract(flaw, layer, pack); }};
    });
    const Registered registered("Flawed", backend);
    return tenon::Conform("Flawed", options);
}

void CheckPassed(const tenon::ConformResult& result) {
    for (const tenon::ConformGroup& group : result.groups) {
        CHECK(group.failure == "");
    }
    CHECK(result.Passed());
}

TEST_SUITE_BEGIN("conform");

TEST_CASE("CpuAcc conforms on each instruction set") {
    tenon::ConformOptions options;
    options.cases = 24;
    options.patience = std::chrono::hours(1);
    for (const std::string& isa : InstructionSets()) {
        INFO(isa);
        options.model = OnCpuAcc(isa, 2);
        ++options.seed;
        const tenon::ConformResult result = tenon::Conform("CpuAcc", options);
        CheckPassed(result);
        CHECK(result.untested.empty());
    }
}

TEST_CASE("The kit passes a right backend, also one that breaks ties otherwise") {
    CheckPassed(ConformWith(Flaw::None));
    CheckPassed(ConformWith(Flaw::RoundsHalvesAway));
}

TEST_CASE("The kit catches each flaw, with any seed") {
    const std::pair<Flaw, std::string> flaws[] = {{Flaw::SwapsOperands, "values differ"},
                                                  {Flaw::Truncates, "doesn't round to nearest"},
                                                  {Flaw::IgnoresBroadcast, "values differ"},
                                                  {Flaw::WritesPastTheEnd, "writes past the end of output 0"},
                                                  {Flaw::ChangesItsInput, "writes into input 1"},
                                                  {Flaw::SkipsTheLast, "values differ"},
                                                  {Flaw::Throws, "out of order"}};
    tenon::ConformOptions options;
    for (options.seed = 1; options.seed <= 5; ++options.seed) {
        for (const auto& [flaw, message] : flaws) {
            const tenon::ConformResult result = ConformWith(flaw, options);
            CHECK_FALSE(result.Passed());
            CheckHas(result.groups.at(0).failure, {message});
        }
    }
}

TEST_CASE("The kit catches a backend that goes wrong only when it fuses") {
    tenon::Backend backend;
    backend.factory.Add(LayerType::Subtraction, {DataType::QAsymmS8}, [](const Layer& layer) {
        return tenon::Workload{"Right", [=](const TensorPack& pack) { Subtract(Flaw::None, layer, pack); }};
    });
    backend.compile = [](const tenon::SubgraphView& subgraph) {
        return tenon::Fuse(subgraph, {nullptr, [](const tenon::FusedGroup& /*group*/) {
                                          return tenon::Workload{"Idle", [](const TensorPack& /*pack*/) {}};
                                      }});
    };
    const Registered registered("Fusing", backend);
    const tenon::ConformResult result = tenon::Conform("Fusing");
    CHECK(result.groups.at(0).failure == "");
    CheckHas(result.groups.at(1).failure, {"not what these layers give one by one"});
}

TEST_CASE("A failure is saved as a model that loads") {
    const TemporaryFolder folder;
    tenon::ConformOptions options;
    options.failureFolder = folder.Path();
    const std::string saved = ConformWith(Flaw::SwapsOperands, options).groups.at(0).savedIn;
    CHECK(Model(saved + "/model.tenon", On("CpuRef")).Report().layers.at(0).workload == "RefSubtractionQAsymmS8");
    CHECK(std::filesystem::exists(saved + "/input_0.npy"));
    CHECK(std::filesystem::exists(saved + "/expected_0.npy"));
}

TEST_CASE("The kit has cases for each composite, and a failure shows the descriptor and the scales") {
    using enum LayerType;
    const std::vector composites = {Slice,
                                    Splitter,
                                    Stack,
                                    BroadcastTo,
                                    ReverseV2,
                                    ChannelShuffle,
                                    DepthToSpace,
                                    SpaceToDepth,
                                    SpaceToBatchNd,
                                    BatchToSpaceNd,
                                    Resize,
                                    TransposeConvolution2d,
                                    Convolution3d,
                                    Pooling3d,
                                    LogSoftmax,
                                    BatchNormalization,
                                    InstanceNormalization,
                                    L2Normalization,
                                    Normalization,
                                    Lstm,
                                    UnidirectionalSequenceLstm,
                                    QLstm,
                                    QuantizedLstm};
    tenon::Backend backend;
    for (const LayerType type : composites) {
        backend.factory.Add(
            type, {DataType::Float32, DataType::QAsymmS8, DataType::QAsymmU8, DataType::QSymmS16},
            [](const Layer& /*layer*/) { return tenon::Workload{"Idle", [](const TensorPack& /*pack*/) {}}; });
    }
    const Registered registered("Idle", backend);
    const tenon::ConformResult result = tenon::Conform("Idle");
    CHECK(result.untested.empty());
    std::map<std::string, std::string> failures;
    for (const tenon::ConformGroup& group : result.groups) {
        CheckHas(group.failure, {"values differ"});
        failures[group.name.substr(0, group.name.find(' '))] += group.failure;
    }
    CHECK(failures.size() == composites.size());
    CheckHas(failures["DepthToSpace"], {"BlockSize=", "DataLayout=NHWC", " scale ", " offset "});
}

TEST_CASE("The kit checks each output of a composite") {
    const auto conformWith = [](size_t outputsWritten) {
        const auto create = [=](const Layer& layer) {
            const auto run = [=](const TensorPack& pack) {
                const auto& views = layer.Parameters<ViewsDescriptor>();
                const tenon::Dims strides = tenon::StridesOf(tenon::DimsOf(layer.Input()));
                for (uint32_t view = 0; view < outputsWritten; ++view) {
                    for (size_t index = 0; index < layer.Output(view).GetNumElements(); ++index) {
                        size_t source = 0;
                        for (size_t axis = strides.size(), rest = index; axis-- > 0;
                             rest /= views.GetViewSizes(view)[axis]) {
                            source += (rest % views.GetViewSizes(view)[axis] + views.GetViewOrigin(view)[axis]) *
                                      strides[axis];
                        }
                        pack.Output<float>(view)[index] = pack.Input<float>(0)[source];
                    }
                }
            };
            return tenon::Workload{"Split", run};
        };
        tenon::Backend backend;
        backend.factory.Add(LayerType::Splitter, {DataType::Float32}, create);
        const Registered registered("Splitting", backend);
        return tenon::Conform("Splitting");
    };
    CheckPassed(conformWith(2));
    CheckHas(conformWith(1).groups.at(0).failure, {"output 1"});
}

TEST_CASE("A backend that takes nothing doesn't pass") {
    const Registered registered("Empty", {});
    CHECK_FALSE(tenon::Conform("Empty").Passed());
}

} // namespace
} // namespace test
