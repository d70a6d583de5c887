#include "conform/CaseBuilder.hpp"
#include "conform/Judge.hpp"
#include "model/Compiler.hpp"

#include <tenon/Elements.hpp>
#include <tenon/backend/Conform.hpp>
#include <tenon/backend/Elementwise.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace tenon {
namespace {

using namespace conform;

/// The data types that a factory lists for each layer type.
using Claims = std::map<LayerType, std::vector<DataType>>;

/// Many random layers are not valid or not taken, so each is tried for this often.
constexpr size_t kAttempts = 30;

/// The sizes of a group's cases, over and over. Any few in a row are both small and large.
constexpr size_t kSizes[] = {1, 17, 4, 33, 2, 9};
constexpr size_t kFewestCases = 2;

/// A group of graphs has up to so many layers in each, and so many times the cases and the patience.
constexpr size_t kMostLayers = 6;
constexpr size_t kGraphWeight = 4;

/// What a row takes that names no type.
std::vector<DataType> UsualTypes() {
    std::vector<DataType> types(std::begin(kDataTypes), std::end(kDataTypes));
    std::erase_if(types, [](DataType type) { return !IsUsualType(type); });
    return types;
}

Claims ClaimsOf(const WorkloadFactory& factory, std::vector<std::string>& untested) {
    Claims claims;
    for (const WorkloadFactory::Row& row : factory.Rows()) {
        if (!CanPropose(row.layerType)) {
            untested.emplace_back(row.operatorName.empty() ? NameOf(row.layerType) : Printable(row.operatorName));
            continue;
        }
        std::vector<DataType>& types = claims[row.layerType];
        for (const DataType type : row.dataTypes.empty() ? UsualTypes() : row.dataTypes) {
            if (std::ranges::count(types, type) == 0) {
                types.push_back(type);
            }
        }
    }
    return claims;
}

class Examiner {
public:
    Examiner(const Judge& judge, const ConformOptions& options)
        : judge_(judge), options_(options), claims_(ClaimsOf(judge.backend.backend.factory, result_.untested)) {}

    ConformResult Run() && {
        for (const auto& [layerType, dataTypes] : claims_) {
            for (const DataType dataType : dataTypes) {
                Examine(fmt::format("{} {}", NameOf(layerType), NameOf(dataType)), {layerType}, dataType, 1);
            }
        }
        for (const auto& [dataType, starts] : std::exchange(taken_, {})) {
            Examine(fmt::format("Graphs of {}", NameOf(dataType)), starts, dataType, kMostLayers);
        }
        return std::move(result_);
    }

private:
    /// A check that throws takes the layer here, so that the run reports it.
    bool IsTaken(const Layer& layer) const {
        bool isRefused = false;
        FailureOf([&] { isRefused = judge_.backend.backend.factory.Refuse(layer).has_value(); });
        return !isRefused;
    }

    /// Adds layers that the backend takes, mostly each on the one before.
    void Extend(CaseBuilder& builder, size_t layers) const {
        for (size_t attempt = 0; attempt < layers * kAttempts && builder.Layers().size() < layers; ++attempt) {
            const LayerType type = builder.dice.Pick(takenTypes_);
            const Operand input =
                (builder.dice.OneIn(4) ? builder.dice.Pick(builder.Layers()) : builder.Layers().back()).outputs[0];
            if (std::optional<Layer> layer = ProposeLayer(builder, type, input); layer && IsTaken(*layer)) {
                builder.Accept(std::move(*layer));
            }
        }
    }

    /// Nothing if no attempt is a valid layer, and a refusal if the backend takes none of those that are.
    std::optional<Verdict> TryCase(const Witness& witness, Dice& dice, LayerType layerType, DataType dataType,
                                   size_t layers, size_t size) const {
        // Sums of extreme floats depend on their order.
        const bool mayBeExtreme = layers == 1 && (std::ranges::count(kElementwiseLayers, layerType) > 0 ||
                                                  (!IsFloatType(dataType) && !IsArithmeticComposite(layerType)));
        std::optional<Verdict> verdict;
        for (size_t attempt = 0; attempt < kAttempts; ++attempt) {
            CaseBuilder builder(dice, claims_.at(layerType), size, mayBeExtreme && dice.OneIn(3));
            std::optional<Layer> layer = ProposeLayer(builder, layerType, FirstInput(builder, layerType, dataType));
            if (!layer) {
                continue;
            }
            verdict = Verdict{.isRefused = true};
            if (!IsTaken(*layer)) {
                continue;
            }
            builder.Accept(std::move(*layer));
            Extend(builder, dice.Between(std::min<size_t>(layers, 2), layers));
            return judge_.Try(builder.Finish(), witness);
        }
        return verdict;
    }

    /// Each case starts with a layer of one of the types `starts`.
    void Examine(const std::string& name, const std::vector<LayerType>& starts, DataType dataType, size_t layers) {
        ConformGroup group{name};
        if (options_.onGroup) {
            options_.onGroup(group, false);
        }
        std::seed_seq seed{options_.seed, static_cast<uint32_t>(starts[0]), static_cast<uint32_t>(dataType),
                           static_cast<uint32_t>(layers)};
        Dice dice(seed);
        const Witness witness = [&](const Case* next, const std::vector<Array>& expected) {
            if (options_.onCase) {
                const ConformCase shown = next == nullptr ? ConformCase() : Export(*next, expected, name);
                options_.onCase(next == nullptr ? nullptr : &shown);
            }
        };
        const size_t weight = layers == 1 ? 1 : kGraphWeight;
        const auto deadline = std::chrono::steady_clock::now() + options_.patience * weight;
        for (size_t index = 0; index < options_.cases * weight && group.failure.empty(); ++index) {
            const std::optional<Verdict> verdict =
                TryCase(witness, dice, dice.Pick(starts), dataType, layers, kSizes[index % std::size(kSizes)]);
            if (verdict) {
                Record(*verdict, group);
            }
            if (!verdict && index > 2 && group.passed + group.refused == 0) {
                return; // the layer has no such type
            }
            if (group.passed >= kFewestCases && std::chrono::steady_clock::now() > deadline) {
                break;
            }
        }
        if (layers == 1 && group.failure.empty()) {
            if (group.passed > 0) {
                taken_[dataType].push_back(starts[0]);
            }
            if (takenTypes_.empty() || takenTypes_.back() != starts[0]) {
                takenTypes_.push_back(starts[0]);
            }
        }
        if (group.passed + group.refused == 0 && group.failure.empty()) {
            return;
        }
        if (options_.onGroup) {
            options_.onGroup(group, true);
        }
        result_.groups.push_back(std::move(group));
    }

    ConformCase Export(const Case& testCase, const std::vector<Array>& expected, const std::string& group) const {
        std::string folder = fmt::format("{} {}", judge_.backend.id, group);
        std::ranges::replace(folder, ' ', '-');
        return {.description = testCase.Describe(),
                .folder = options_.failureFolder + "/" + folder,
                .files = testCase.Files(expected)};
    }

    void Record(const Verdict& verdict, ConformGroup& group) const {
        if (verdict.fault.empty()) {
            ++(verdict.isRefused ? group.refused : group.passed);
            return;
        }
        group.failure = fmt::format("{}: {}", verdict.culprit.Describe(), verdict.fault);
        if (options_.failureFolder.empty()) {
            return;
        }
        const ConformCase culprit = Export(verdict.culprit, verdict.expected, group.name);
        culprit.Save();
        group.savedIn = culprit.folder;
    }

    const Judge& judge_;
    const ConformOptions& options_;
    ConformResult result_;
    Claims claims_;

    // Graphs start with a layer that has passed alone, and go on with types that haven't failed.
    std::map<DataType, std::vector<LayerType>> taken_;
    std::vector<LayerType> takenTypes_;
};

} // namespace

bool ConformResult::Passed() const {
    return std::ranges::all_of(groups, [](const ConformGroup& group) { return group.failure.empty(); }) &&
           std::ranges::any_of(groups, [](const ConformGroup& group) { return group.passed > 0; });
}

ConformResult Conform(const std::string& backend, const ConformOptions& options) {
    const Registry registry(options.model.backendPaths);
    const auto make = [&](const std::string& id) {
        const BackendEntry* entry = registry.Find(id);
        if (entry == nullptr) {
            throw armnn::InvalidArgumentException(registry.DescribeUnknown(id));
        }
        BackendSettings settings(id, BackendOptionsOf(options.model));
        settings.precision = PrecisionOf(options.model);
        try {
            return entry->Make(settings);
        } catch (const armnn::BackendUnavailableException& error) {
            throw armnn::BackendUnavailableException(
                fmt::format("{} is unavailable: {}", Label(id, entry->plugin), error.what()));
        }
    };
    const bool isBuiltIn = std::ranges::count(BuiltInBackends(), backend, &BackendEntry::id) > 0;
    const Judge judge{make(backend), make("CpuRef"), options.exact || isBuiltIn};
    return Examiner(judge, options).Run();
}

} // namespace tenon
