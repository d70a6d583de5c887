#include "neon/Machine.hpp"
#include "neon/NeonWorkloads.hpp"
#include "neon/elementwise/ProgramBuilder.hpp"

#include <tenon/backend/Movement.hpp>

#include <algorithm>
#include <cstring>
#include <optional>

namespace tenon::neon {
namespace {

/// Of the output, for a second pass to find in the L1 cache.
constexpr size_t kCachedBytes = 16 << 10;

void Fill(const ElementType& type, float value, std::byte* tensor, size_t begin, size_t end) {
    type.StoreReal(tensor, begin, value);
    RepeatPattern(tensor + begin * type.Size(), type.Size(), (end - begin) * type.Size());
}

/// A StridedCopy as planes of two dimensions. Either a plane's rows are contiguous on both sides, or it is transposed.
class PlaneCopy {
public:
    /// With a `fill`, it writes all of the output.
    PlaneCopy(const Engine& engine, StridedCopy copy, const TensorInfo& from, const TensorInfo& to,
              std::optional<float> fill)
        : engine_(engine),
          output_(to),
          elementBytes_(output_.Size()),
          inputCount_(from.GetNumElements()),
          outputCount_(to.GetNumElements()),
          fill_(fill),
          planes_(std::move(copy)) {
        const size_t count = ElementCount(planes_.sizes);
        if (!(ElementType(from) == output_)) {
            conversion_ = BuildConversion(*engine.kernels, ElementType(from), output_);
        }
        columns_ = Take(LastAxis([&](size_t axis) { return planes_.sourceStrides[axis] == 1; }));
        if (columns_.targetStride != 1) {
            const size_t contiguous = LastAxis([&](size_t axis) { return planes_.targetStrides[axis] == 1; });
            isTransposed_ = contiguous < planes_.sizes.size();
            rows_ = isTransposed_ ? Take(contiguous) : std::exchange(columns_, {});
        } else {
            rows_ = Take(AxisOfRows());
        }
        const double nanoseconds = static_cast<double>(count * elementBytes_) / machine::kCopiedBytesPerNanosecond;
        const double leastEach = isTransposed_ ? Scheduler::kLeastEach : Scheduler::kLeastEachOfRows;
        split_ =
            Split(count / columns_.size, engine.scheduler->Engage(nanoseconds, leastEach), isTransposed_ ? kBlock : 1);
        // With too few rows to go round, as the three planes of a photo are, the columns are cut up too.
        parts_ = Split(columns_.size, split_.tasks < split_.threads && !fill ? split_.threads : 1, kBlock);
        rowsAtOnce_ = fill ? DivideUp(kCachedBytes, rows_.targetStride * elementBytes_) : rows_.size;
    }

    size_t ScratchBytes() const { return conversion_ ? inputCount_ * elementBytes_ : 0; }

    void Run(const TensorPack& pack) const {
        const void* source = pack.inputs[planes_.input];
        if (conversion_) {
            conversion_->Run(&source, &pack.scratch, 0, inputCount_);
            source = pack.scratch;
        }
        engine_.scheduler->Run(split_.threads, split_.tasks * parts_.tasks, [&](size_t item, size_t /*thread*/) {
            const size_t task = item / parts_.tasks;
            const size_t left = parts_.Begin(item % parts_.tasks);
            const size_t columns = parts_.End(item % parts_.tasks) - left;
            for (size_t row = split_.Begin(task), rows = 0; row < split_.End(task); row += rows) {
                const size_t top = row % rows_.size;
                rows = std::min({split_.End(task) - row, rows_.size - top, rowsAtOnce_});
                if (fill_) {
                    Fill(output_, *fill_, pack.Output<std::byte>(0), row == 0 ? 0 : TargetOf(row),
                         row + rows == split_.count ? outputCount_ : TargetOf(row + rows));
                }
                const StridedCopy::Offsets plane = planes_.Locate(row / rows_.size);
                const size_t from = plane.source + top * rows_.sourceStride + left;
                const size_t to = plane.target + top * rows_.targetStride + left * columns_.targetStride;
                CopyRows(static_cast<const std::byte*>(source) + from * elementBytes_,
                         pack.Output<std::byte>(0) + to * elementBytes_, rows, columns);
            }
        });
    }

    /// How many rows it has if they are short, evenly apart and copied as they are, and else 0.
    size_t ShortRows() const {
        const bool isPlain = !fill_ && !conversion_ && !isTransposed_ && split_.count == rows_.size;
        return isPlain && rows_.size > 1 && TargetRowBytes() <= kCachedBytes / 4 ? rows_.size : 0;
    }

    size_t TargetRowBytes() const { return rows_.targetStride * elementBytes_; }

    /// Some of the ShortRows.
    void RunRows(const TensorPack& pack, size_t top, size_t rows) const {
        CopyRows(pack.Input<std::byte>(planes_.input) +
                     (planes_.sourceOffset + top * rows_.sourceStride) * elementBytes_,
                 pack.Output<std::byte>(0) + planes_.targetOffset * elementBytes_ + top * TargetRowBytes(), rows,
                 columns_.size);
    }

private:
    struct Axis {
        size_t size = 1;
        size_t sourceStride = 1;
        size_t targetStride = 1;
    };

    /// The count of axes if there is none.
    template <typename Matches>
    size_t LastAxis(Matches matches) const {
        size_t axis = planes_.sizes.size();
        while (axis-- > 0) {
            if (matches(axis)) {
                return axis;
            }
        }
        return planes_.sizes.size();
    }

    /// The last, so that the output is written in order. It takes a while to locate a plane, so if that axis is short,
    /// it is the longest of those that stay in the cache together.
    size_t AxisOfRows() const {
        constexpr size_t kFewestRows = 8;
        const Dims& sizes = planes_.sizes;
        if (sizes.empty()) {
            return 0;
        }
        size_t best = sizes.size() - 1;
        size_t bytes = columns_.size * elementBytes_;
        for (size_t axis = sizes.size(); axis-- > 0 && !fill_ && sizes[best] < kFewestRows;) {
            bytes *= sizes[axis];
            best = sizes[axis] > sizes[best] && bytes <= machine::L2Bytes() / 4 ? axis : best;
        }
        return best;
    }

    /// Removes an axis from those that count planes.
    Axis Take(size_t axis) {
        if (axis == planes_.sizes.size()) {
            return {};
        }
        const Axis taken{planes_.sizes[axis], planes_.sourceStrides[axis], planes_.targetStrides[axis]};
        for (Dims* list : {&planes_.sizes, &planes_.sourceStrides, &planes_.targetStrides}) {
            list->erase(list->begin() + static_cast<ptrdiff_t>(axis));
        }
        return taken;
    }

    size_t TargetOf(size_t row) const {
        return planes_.Locate(row / rows_.size).target + row % rows_.size * rows_.targetStride;
    }

    void CopyRows(const std::byte* source, std::byte* target, size_t rows, size_t columns) const {
        const auto sourceStride = static_cast<ptrdiff_t>(rows_.sourceStride * elementBytes_);
        if (isTransposed_) {
            engine_.kernels->transpose(
                {source, sourceStride, target, columns_.targetStride * elementBytes_, rows, columns, elementBytes_});
        } else {
            engine_.kernels->copyRows({source, sourceStride, nullptr, target, rows_.targetStride * elementBytes_, rows,
                                       columns * elementBytes_});
        }
    }

    Engine engine_;
    ElementType output_;
    size_t elementBytes_;
    size_t inputCount_;
    size_t outputCount_;
    std::optional<float> fill_; // of a Pad, whose rows are in the output's order
    StridedCopy planes_;
    Axis rows_;
    Axis columns_;
    bool isTransposed_ = false;
    Split split_{0, 1};                 // of the rows
    Split parts_{0, 1};                 // of the columns
    size_t rowsAtOnce_ = 0;             // few if they are filled first, so that the copy finds them in the cache
    std::optional<Program> conversion_; // of the whole input, into scratch
};

/// For a concatenation of channels, whose inputs share each cache line or page of the output: all write a band of its
/// rows, and then the next.
void RunInBands(Workload& workload, const Engine& engine, std::vector<PlaneCopy> copies) {
    const size_t rowBytes = copies[0].TargetRowBytes();
    const size_t count = copies[0].ShortRows();
    const Split split(
        count, engine.scheduler->Engage(static_cast<double>(count * rowBytes) / machine::kCopiedBytesPerNanosecond));
    workload.run = [engine, split, band = kCachedBytes / rowBytes, copies = std::move(copies)](const TensorPack& pack) {
        engine.scheduler->Run(split.threads, split.tasks, [&](size_t task, size_t /*thread*/) {
            for (size_t top = split.Begin(task); top < split.End(task); top += band) {
                for (const PlaneCopy& copy : copies) {
                    copy.RunRows(pack, top, std::min(band, split.End(task) - top));
                }
            }
        });
    };
}

/// Whether the layer only copies one short stretch of bytes, as the slices of a recurrent step do.
bool IsOneShortRow(const Layer& layer, const Movement& movement) {
    constexpr size_t kShortBytes = 16 << 10;
    if (movement.fill || movement.copies.size() != 1) {
        return false;
    }
    const StridedCopy& copy = movement.copies[0];
    return copy.sizes.size() == 1 && copy.sourceStrides[0] == 1 && copy.targetStrides[0] == 1 &&
           ElementType(layer.Input(copy.input)) == ElementType(layer.Output()) &&
           layer.Output().GetNumBytes() <= kShortBytes;
}

} // namespace

Workload MakeBitCast(const Layer& layer) {
    const auto run = [bytes = layer.Output().GetNumBytes()](const TensorPack& pack) {
        std::memcpy(pack.outputs[0], pack.inputs[0], bytes);
    };
    return {.name = WorkloadName("Neon", layer), .run = run, .isView = true};
}

Workload MakeMovement(const Engine& engine, const Layer& layer) {
    const Movement movement(layer);
    Workload workload{.name = WorkloadName("Neon", layer), .isView = movement.isView};
    if (movement.isView) {
        return workload;
    }

    if (movement.fill && movement.copies.empty()) {
        workload.run = [output = layer.Output(), fill = *movement.fill](const TensorPack& pack) {
            Fill(ElementType(output), fill, pack.Output<std::byte>(0), 0, output.GetNumElements());
        };
        return workload;
    }

    if (IsOneShortRow(layer, movement)) {
        const StridedCopy& copy = movement.copies[0];
        const size_t width = ElementType(layer.Output()).Size();
        workload.run = [input = copy.input, offset = copy.sourceOffset * width,
                        bytes = copy.sizes[0] * width](const TensorPack& pack) {
            std::memcpy(pack.outputs[0], pack.Input<std::byte>(input) + offset, bytes);
        };
        return workload;
    }

    std::vector<PlaneCopy> copies;
    for (const StridedCopy& copy : movement.copies) {
        workload.scratchBytes = std::max(
            workload.scratchBytes,
            copies.emplace_back(engine, copy, layer.Input(copy.input), layer.Output(), movement.fill).ScratchBytes());
    }
    if (copies.size() > 1 && copies[0].ShortRows() > 0 &&
        std::ranges::all_of(copies, [&](const PlaneCopy& copy) { return copy.ShortRows() == copies[0].ShortRows(); })) {
        RunInBands(workload, engine, std::move(copies));
        return workload;
    }
    workload.run = [copies = std::move(copies)](const TensorPack& pack) {
        for (const PlaneCopy& copy : copies) {
            copy.Run(pack);
        }
    };
    return workload;
}

} // namespace tenon::neon
