#include "KernelFiles.hpp"
#include "cl/layers/ClJobs.hpp"
#include "cl/layers/ProductMacros.hpp"

#include <tenon/backend/Transformer.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

// The macros of kernels/Attention.cl and its two templates.
namespace tenon::opencl {
namespace {

/// What the matrix instructions multiply, if they are used.
enum class Arithmetic { Plain, Doubles, Tf32, Halves };

/// A work-item keeps its share of a query's results in registers.
constexpr size_t kMostChannels = 512;
constexpr size_t kMostChannelsOfAWarp = 128;

class AttentionWriter {
public:
    AttentionWriter(const Target& target, const FusedGroup& group, Job& job)
        : group_(group),
          layer_(group.anchor.value()),
          shape_(layer_),
          reads_(job.reads),
          writer_(target, job),
          batch_(Along(layer_.outputs[0], shape_.descriptor.outputTokenAxis == 0 ? 1 : 0)),
          queries_(Along(layer_.outputs[0], shape_.descriptor.outputTokenAxis)),
          keys_(Along(layer_.inputs[1], shape_.descriptor.keyTokenAxis)),
          width_(KernelWriter::WidthOf(group, shape_.valueDepth, 4)),
          arithmetic_(ChooseArithmetic(target)) {}

    void Write() && {
        const Target& target = writer_.ItsTarget();
        const AttentionDescriptor& d = shape_.descriptor;
        const Extent past = d.hasPast ? Along(layer_.inputs[AttentionDescriptor::kPastSlot], d.pastTokenAxis) : 0;
        writer_.Define("BATCH", batch_);
        writer_.Define("HEADS", shape_.heads);
        writer_.Define("GROUP_HEADS", shape_.GroupSize());
        writer_.Define("QUERIES", queries_);
        writer_.Define("KEYS", keys_);
        writer_.Define("PAST", past);
        writer_.Define("DEPTH", shape_.depth);
        writer_.Define("CHANNELS", shape_.valueDepth);
        writer_.Define("EXP", target.Allows(layer_, Precision::Fast) ? "native_exp" : "exp");
        writer_.Define("OUTPUT_OF(batch, head, token)", PlaceText(shape_.output, layer_.outputs[0].HasFreeSize()));
        DefineScores();
        ReadFactors();
        writer_.WriteFinish(group_, width_);

        const WorkSizes sizes =
            arithmetic_ == Arithmetic::Plain ? PlainSizes(*target.gpu) : MatrixSizes(*target.gpu, past + keys_);
        std::move(writer_).Add(kAttentionCl,
                               fmt::format("Attention {} to {}{}{}", TensorKey(layer_.inputs[0]),
                                           ShapeKey(layer_.inputs[2]), d.hasPast ? " with a past" : "",
                                           KeySuffix(target, layer_)),
                               sizes);
    }

private:
    static Extent Along(const Operand& tensor, size_t axis) {
        return Extent::Of(DimsOf(tensor.info)[axis], tensor.IsFree(axis));
    }

    Arithmetic ChooseArithmetic(const Target& target) const {
        const auto suits = [](size_t size) { return size % 32 == 0 && size <= kMostChannelsOfAWarp; };
        if (!target.gpu->HasMatrixUnit() || !suits(shape_.depth) || !suits(shape_.valueDepth) || width_ != 4) {
            return Arithmetic::Plain;
        }
        if (target.Allows(layer_, Precision::Fast)) {
            return target.Allows(layer_, Precision::Half) ? Arithmetic::Halves : Arithmetic::Tf32;
        }
        return target.gpu->hasFastDoubles ? Arithmetic::Doubles : Arithmetic::Plain;
    }

    std::string PlaceText(const Attention::Strides& strides, bool isFree) {
        const std::vector<std::string> numbers = writer_.Numbers(
            {Extent::Of(strides.batch, isFree), Extent::Of(strides.head, isFree), Extent::Of(strides.token, isFree)});
        return fmt::format("((batch) * {} + (head) * {} + (token) * {})", numbers[0], numbers[1], numbers[2]);
    }

    void DefineScores() {
        const AttentionDescriptor& d = shape_.descriptor;
        writer_.Define("SCALE", Literal(d.scale));
        writer_.DefineFlag("HAS_PAST", d.hasPast);
        writer_.DefineFlag("ZEROES_EMPTY_ROWS", d.zeroesEmptyRows);
        if (d.softcap > 0) {
            writer_.Define("SOFTCAP", Literal(d.softcap));
        }
        for (const auto& [macro, distance] :
             {std::pair("LOOK_BACK", d.lookBack), std::pair("LOOK_AHEAD", d.lookAhead)}) {
            // No tensor has as many tokens, and the kernel's sums stay within an int.
            constexpr int kFarthest = 1 << 30;
            if (distance != AttentionDescriptor::kUnlimited && distance < kFarthest) {
                writer_.Define(macro, Literal(int64_t{distance}));
            }
        }
        if (d.hasMask) {
            const Operand& mask = layer_.inputs[d.MaskSlot()];
            const std::string place = PlaceText(shape_.mask, mask.HasFreeSize());
            const std::string entry = fmt::format("LOAD_mask({} + (key) * {})", place,
                                                  writer_.Number(Extent::Of(shape_.maskKeyStride, mask.IsFree(3))));
            writer_.Read("mask", mask, 1);
            writer_.Define("MASKED(score, batch, head, token, key)",
                           shape_.isMaskBoolean ? entry + " != 0 ? score : -INFINITY" : "score + " + entry);
        }
        if (d.hasCounts) {
            const Operand& counts = layer_.inputs[d.CountsSlot()];
            writer_.Read("counts", counts, 1);
            writer_.Define("COUNT_OF(batch)",
                           fmt::format("LOAD_counts((batch) * {})",
                                       writer_.Number(Extent::Of(shape_.countStride, counts.HasFreeSize()))));
        }
        if (d.hasSinks) {
            writer_.Read("sinks", layer_.inputs[d.SinksSlot()], 1);
            writer_.Define("SINK_OF", "LOAD_sinks");
        }
    }

    /// Defines ROW_name(batch, head, token), and returns the type that it points at.
    DataType ReadRows(const char* name, size_t slot, const Attention::Strides& strides) {
        const auto found = reads_.find(slot);
        const StridedRead read = found != reads_.end() ? found->second : StridedRead{layer_.inputs[slot], strides};
        const bool isFree = read.tensor.HasFreeSize() || layer_.inputs[slot].HasFreeSize();
        const DataType type = read.tensor.info.GetDataType();
        const std::string start = writer_.Number(Extent::Of(read.offset, isFree && found != reads_.end()));
        writer_.Define(fmt::format("ROW_{}(batch, head, token)", name),
                       fmt::format("(AT(const {}, {}) + ({} + {}))", StoredType(type),
                                   writer_.InputParameter(read.tensor), start, PlaceText(read.strides, isFree)));
        return type;
    }

    /// The words that a matrix instruction takes for `width` elements of a row.
    std::string FactorsText(DataType type, size_t width) const {
        const std::string floats = LoadText(type, width, "(row)", "index");
        if (arithmetic_ != Arithmetic::Halves) {
            return fmt::format("{}({})", type == DataType::Float16 ? "as_uint4" : "FACTORS_OF_FLOATS", floats);
        }
        if (type == DataType::Float16) {
            return fmt::format("(*(global const uint{}*)((row) + (index)))", width / 2);
        }
        return fmt::format("{}({})", width == 8 ? "PackEightHalves" : "PackFourHalves", floats);
    }

    void ReadFactors() {
        size_t depthWidth = std::gcd<size_t>(shape_.depth, 4);
        size_t valueWidth = width_;
        if (arithmetic_ == Arithmetic::Halves) {
            depthWidth = 8;
            valueWidth = std::gcd<size_t>(shape_.valueDepth / 8, 8);
        }
        const auto read = [&](const char* name, size_t slot, const Attention::Strides& strides, size_t width) {
            const DataType type = ReadRows(name, slot, strides);
            if (arithmetic_ == Arithmetic::Plain) {
                writer_.Define(fmt::format("SPREAD_{}(row, index, array)", name),
                               SpreadText(width, LoadText(type, width, "(row)", "index"), "array"));
            } else {
                writer_.Define(fmt::format("FACTORS_{}(row, index)", name), FactorsText(type, width));
            }
        };
        read("queries", 0, shape_.queries, depthWidth);
        read("keys", 1, shape_.current.keys, depthWidth);
        read("values", 2, shape_.current.values, valueWidth);
        if (shape_.descriptor.hasPast) {
            ReadRows("pastKeys", AttentionDescriptor::kPastSlot, shape_.past.keys);
            ReadRows("pastValues", AttentionDescriptor::kPastSlot + 1, shape_.past.values);
        }
        if (arithmetic_ == Arithmetic::Plain) {
            writer_.Define("DEPTH_WIDTH", depthWidth);
            writer_.Define("GATHERED(array)", GatherText(width_, "array"));
        } else {
            DefineMatrixInstruction(valueWidth);
        }
    }

    void DefineMatrixInstruction(size_t valueWidth) {
        constexpr const char* kFunctions[] = {"", "MultiplyInDoubles", "MultiplyTf32", "MultiplyHalves"};
        const size_t factorBytes = arithmetic_ == Arithmetic::Halves ? 2 : 4;
        const bool isInDoubles = arithmetic_ == Arithmetic::Doubles;
        writer_.Define("MULTIPLY_FRAGMENT", kFunctions[static_cast<size_t>(arithmetic_)]);
        writer_.Define("RUNNING_SUM", isInDoubles ? "double" : "float");
        writer_.Define("FACTOR_BYTES", factorBytes);
        writer_.Define("FACTORS_OF_FLOATS", isInDoubles ? "as_uint4" : "RoundFourToTf32");
        writer_.Define("VALUE_WIDTH", valueWidth);
        writer_.Define("SPREAD_WORDS(words, array)", SpreadText(valueWidth * factorBytes / 4, "words", "array"));
    }

    WorkSizes PlainSizes(const Gpu& gpu) const {
        // One tile of queries takes 16 work-items.
        const bool hasFewQueries = !gpu.isGpu || queries_.typical <= 4;
        const auto list = [hasFewQueries] {
            std::vector<WorkSize> choices;
            for (const size_t items : hasFewQueries ? Dims{16, 64, 32, 8, 1} : Dims{64, 128, 32, 16, 8, 1}) {
                choices.push_back({{"GROUP_SIZE", items}});
            }
            return choices;
        };
        return {.list = list,
                .countGroups = [heads = batch_.value * shape_.heads, queries = queries_.value](const WorkSize& size) {
                    return heads * DivideUp(queries, 4 * DivideUp(GroupSizeOf(size), 16));
                }};
    }

    /// Slices fill the device where the queries are few, as they are whenever a decoder adds a token.
    WorkSizes MatrixSizes(const Gpu& gpu, const Extent& allKeys) const {
        constexpr size_t kWarpsToFillAUnit = 8;
        const size_t tiles = shape_.heads * (queries_.isFree ? 1 : DivideUp(queries_.value, 16));
        const bool isSliced = (batch_.isFree ? 2 : batch_.value) * tiles < gpu.computeUnits * kWarpsToFillAUnit / 2 &&
                              allKeys.typical > 32;

        // Large steps wait for fewer loads, but their registers leave room for fewer warps.
        const size_t rowBytes = std::max(shape_.depth, shape_.valueDepth) * (arithmetic_ == Arithmetic::Halves ? 2 : 4);
        const size_t fragments = rowBytes <= 256 && (isSliced || arithmetic_ == Arithmetic::Doubles) ? 4 : 2;
        const auto list = [isSliced, fragments] {
            std::vector<WorkSize> choices;
            for (const size_t slices : isSliced ? Dims{4, 2, 1} : Dims{1, 2, 4}) {
                for (const size_t step : {fragments, 6 - fragments}) {
                    choices.push_back({{"SLICES", slices}, {"STEP_FRAGMENTS", step}, {"GROUP_SIZE", 4 * kWarp}});
                }
            }
            return choices;
        };
        return {.list = list,
                .countGroups =
                    [all = batch_.value * shape_.heads * DivideUp(queries_.value, 16)](const WorkSize& size) {
                        return DivideUp(all * size.at("SLICES") * kWarp, GroupSizeOf(size));
                    },
                .asHost = AsHost{.list = [list](size_t /*guestItems*/) { return list(); },
                                 .results = layer_.Output().GetNumElements(),
                                 .depth = 2 * allKeys.value}};
    }

    const FusedGroup& group_;
    const Layer& layer_;
    Attention shape_;
    const StridedReads& reads_;
    KernelWriter writer_;
    Extent batch_;
    Extent queries_;
    Extent keys_;
    size_t width_;
    Arithmetic arithmetic_;
};

} // namespace

Objection CheckAttention(const Layer& layer) {
    const Attention shape(layer);
    const auto hasFreeHeads = [&](size_t slot, unsigned int tokenAxis) {
        return layer.inputs[slot].IsFree(tokenAxis == 2 ? 1 : 2) || layer.inputs[slot].IsFree(3);
    };
    const AttentionDescriptor& d = shape.descriptor;
    if (hasFreeHeads(0, d.queryTokenAxis) || hasFreeHeads(2, d.valueTokenAxis)) {
        return "needs heads whose count and size are fixed";
    }
    if (shape.depth == 0 || shape.valueDepth > kMostChannels) {
        return fmt::format("takes heads of 1 to {} channels", kMostChannels);
    }
    return std::nullopt;
}

void WriteAttention(const Target& target, const FusedGroup& group, Job& job) {
    AttentionWriter(target, group, job).Write();
}

} // namespace tenon::opencl
