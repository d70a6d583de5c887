#include "neon/kernels/Simd.hpp"

#include <hwy/cache_control.h>

#include <bit>

// Copies that stretch, transpose and pick.
namespace tenon::neon::TENON_ISA {
namespace {

template <typename T>
void RepeatEach(const std::byte* source, std::byte* target, size_t count, size_t rowBytes) {
    for (size_t index = 0; index < count; ++index, target += rowBytes) {
        const auto row = hn::Set(kTag<T>, ReadScalar<T>(source + index * sizeof(T)));
        size_t done = 0;
        do {
            Store(row, target + done);
            done += kVectorBytes;
        } while (done < rowBytes);
    }
}

void Repeat(const std::byte* source, std::byte* target, size_t count, size_t times, size_t elementBytes,
            const uint8_t* shuffle) {
    const size_t rowBytes = times * elementBytes;
    const size_t perShuffle = kShuffleSource / elementBytes;
    for (; shuffle != nullptr && count >= perShuffle; count -= perShuffle) {
        const auto elements = hn::LoadDup128(kTag<uint8_t>, reinterpret_cast<const uint8_t*>(source));
        for (size_t done = 0; done < kShuffleSource * times; done += kVectorBytes) {
            Store(hn::TableLookupBytes(elements, hn::LoadU(kTag<uint8_t>, shuffle + done)), target + done);
        }
        source += kShuffleSource;
        target += kShuffleSource * times;
    }
    switch (elementBytes) {
    case 1:
        RepeatEach<uint8_t>(source, target, count, rowBytes);
        break;
    case 2:
        RepeatEach<uint16_t>(source, target, count, rowBytes);
        break;
    case 4:
        RepeatEach<uint32_t>(source, target, count, rowBytes);
        break;
    default:
        RepeatEach<uint64_t>(source, target, count, rowBytes);
        break;
    }
}

/// Transposes a square in each 16-byte block of the rows. Each round interleaves its upper half with its lower half.
template <typename V, size_t Side>
HWY_INLINE void TransposeSquares(V (&rows)[Side]) {
    const hn::DFromV<V> d;
    Unroll<std::bit_width(Side) - 1>([&](auto /*round*/) {
        V mixed[Side];
        Unroll<Side / 2>([&](auto row) {
            mixed[2 * row] = hn::InterleaveLower(d, rows[row], rows[row + Side / 2]);
            mixed[2 * row + 1] = hn::InterleaveUpper(d, rows[row], rows[row + Side / 2]);
        });
        Unroll<Side>([&](auto row) { rows[row] = mixed[row]; });
    });
}

/// A vector of 16-byte blocks that are `stride` apart.
template <typename D>
HWY_INLINE hn::Vec<D> LoadBlocks(D d, const std::byte* address, ptrdiff_t stride) {
    constexpr ptrdiff_t kBlocks = sizeof(hn::Vec<D>) / 16;
    if constexpr (kBlocks == 1) {
        return Load(d, address);
    } else {
        const hn::Half<D> half;
        return hn::Combine(d, LoadBlocks(half, address + kBlocks / 2 * stride, stride),
                           LoadBlocks(half, address, stride));
    }
}

/// Takes as many rows at a time as fill a vector of the target, for as long as there are whole ones. Returns how many.
template <typename T>
HWY_INLINE size_t TransposeWhole(const TransposeTask& task, size_t columns) {
    constexpr size_t kSide = 16 / sizeof(T);
    size_t top = 0;
    for (; top + kLanes<T> <= task.rows; top += kLanes<T>) {
        for (size_t left = 0; left < columns; left += kSide) {
            Vec<T> squares[kSide];
            Unroll<kSide>([&](auto row) {
                squares[row] = LoadBlocks(
                    kTag<T>, task.source + static_cast<ptrdiff_t>(top + row) * task.sourceStride + left * sizeof(T),
                    ptrdiff_t{kSide} * task.sourceStride);
            });
            TransposeSquares(squares);
            Unroll<kSide>([&](auto row) {
                Store(squares[row], task.target + (left + row) * task.targetStride + top * sizeof(T));
            });
        }
    }
    return top;
}

template <typename T>
[[gnu::flatten]] void TransposeAs(const TransposeTask& given) {
    const TransposeTask task = given; // a copy, which the stores can't alias
    constexpr size_t kSide = 16 / sizeof(T);
    const size_t wholeColumns = task.columns / kSide * kSide;
    const size_t wholeRows = TransposeWhole<T>(task, wholeColumns);

    const hn::Full128<T> d;
    for (size_t top = 0; top < task.rows; top += kSide) {
        const size_t height = AtMost(task.rows - top, kSide);
        for (size_t left = top < wholeRows ? wholeColumns : 0; left < task.columns; left += kSide) {
            const size_t width = AtMost(task.columns - left, kSide);
            hn::Vec128<T> square[kSide];
            for (size_t row = 0; row < kSide; ++row) {
                square[row] = row < height
                                  ? LoadFirst(d,
                                              task.source + static_cast<ptrdiff_t>(top + row) * task.sourceStride +
                                                  left * sizeof(T),
                                              width)
                                  : hn::Zero(d);
            }
            TransposeSquares(square);
            for (size_t row = 0; row < width; ++row) {
                StoreFirst(square[row], task.target + (left + row) * task.targetStride + top * sizeof(T), height);
            }
        }
    }
}

void Transpose(const TransposeTask& task) {
    switch (task.elementBytes) {
    case 1:
        TransposeAs<uint8_t>(task);
        break;
    case 2:
        TransposeAs<uint16_t>(task);
        break;
    case 4:
        TransposeAs<uint32_t>(task);
        break;
    default:
        TransposeAs<uint64_t>(task);
        break;
    }
}

/// Moves each row as pieces of Bytes, of which the last may overlap the one before.
template <size_t Bytes>
void CopyRowsInPieces(const RowsTask& given) {
    const RowsTask task = given; // a copy, which the stores can't alias
    const hn::CappedTag<uint8_t, Bytes> d;
    if (task.picks == nullptr && task.rowBytes == Bytes) {
#pragma GCC unroll 4
        for (size_t row = 0; row < task.rows; ++row) {
            Store(Load(d, task.source + static_cast<ptrdiff_t>(row) * task.sourceStride),
                  task.target + row * task.targetStride);
        }
        return;
    }
    for (size_t row = 0; row < task.rows; ++row) {
        const std::byte* source =
            task.source + static_cast<ptrdiff_t>(task.picks == nullptr ? row : task.picks[row]) * task.sourceStride;
        std::byte* target = task.target + row * task.targetStride;
        for (size_t done = 0; done + Bytes < task.rowBytes; done += Bytes) {
            Store(Load(d, source + done), target + done);
        }
        Store(Load(d, source + task.rowBytes - Bytes), target + task.rowBytes - Bytes);
    }
}

void CopyRows(const RowsTask& task) {
    Unroll<std::bit_width(kVectorBytes)>([&](auto power) {
        if (std::bit_floor(AtMost(task.rowBytes, kVectorBytes)) == size_t{1} << power) {
            CopyRowsInPieces<size_t{1} << power>(task);
        }
    });
}

} // namespace
} // namespace tenon::neon::TENON_ISA

namespace tenon::neon {

template <InstructionSet>
void InstallCopies(Kernels& kernels) {
    using namespace TENON_ISA;
    kernels.repeat = Repeat;
    kernels.transpose = Transpose;
    kernels.copyRows = CopyRows;

    kernels.endStreaming = [] { hwy::FlushStream(); };
}

template void InstallCopies<TENON_ISA::kInstructionSet>(Kernels&);

} // namespace tenon::neon
