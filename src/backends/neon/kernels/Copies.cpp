#include "neon/kernels/Copies.hpp"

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

/// As many rows as fill a vector of the target, by as many columns as fill 16 bytes of the source. The last tiles
/// overlap those before them.
template <typename T>
HWY_INLINE void TransposeTile(const TransposeTask& task, size_t row, size_t column) {
    constexpr size_t kSide = 16 / sizeof(T);
    const size_t top = AtMost(row, task.rows - kLanes<T>);
    const size_t left = AtMost(column, task.columns - kSide);
    Vec<T> squares[kSide];
    Unroll<kSide>([&](auto line) {
        squares[line] =
            LoadBlocks(kTag<T>, task.source + static_cast<ptrdiff_t>(top + line) * task.sourceStride + left * sizeof(T),
                       ptrdiff_t{kSide} * task.sourceStride);
    });
    TransposeSquares(squares);
    Unroll<kSide>(
        [&](auto line) { Store(squares[line], task.target + (left + line) * task.targetStride + top * sizeof(T)); });
}

/// Stores that are scattered cost more than loads that are. So a tall matrix is taken in strips of one cache line's
/// width, each of which makes long runs of the target.
template <typename T>
HWY_INLINE void TransposeTiles(const TransposeTask& task) {
    constexpr size_t kLineElements = 64 / sizeof(T);
    const bool isTall = task.rows > task.columns;
    const size_t stripHeight = isTall ? 16 * kLineElements : kLanes<T>;
    const size_t stripWidth = isTall ? kLineElements : task.columns;
    for (size_t top = 0; top < task.rows; top += stripHeight) {
        const size_t bottom = AtMost(top + stripHeight, task.rows);
        for (size_t left = 0; left < task.columns; left += stripWidth) {
            const size_t right = AtMost(left + stripWidth, task.columns);
            for (size_t row = top; row < bottom; row += kLanes<T>) {
                for (size_t column = left; column < right; column += 16 / sizeof(T)) {
                    TransposeTile<T>(task, row, column);
                }
            }
        }
    }
}

HWY_INLINE const std::byte* SourceRow(const TransposeTask& task, size_t row) {
    return task.source + (task.rowOffsets != nullptr ? static_cast<ptrdiff_t>(task.rowOffsets[row])
                                                     : static_cast<ptrdiff_t>(row) * task.sourceStride);
}

/// Transposes vectors as a square of their 16-byte blocks.
template <typename V, size_t Blocks>
HWY_INLINE void TransposeBlocks(V (&rows)[Blocks]) {
    if constexpr (Blocks == 4) {
        Unroll<2>([&](auto row) {
            const V lower = hn::ConcatLowerLower(hn::DFromV<V>(), rows[row + 2], rows[row]);
            rows[row + 2] = hn::ConcatUpperUpper(hn::DFromV<V>(), rows[row + 2], rows[row]);
            rows[row] = lower;
        });
    }
    if constexpr (Blocks > 1) {
        Unroll<Blocks / 2>([&](auto pair) {
            const V even = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(rows[2 * pair + 1]), rows[2 * pair]);
            rows[2 * pair + 1] = hn::OddEvenBlocks(rows[2 * pair + 1], hn::SwapAdjacentBlocks(rows[2 * pair]));
            rows[2 * pair] = even;
        });
    }
}

/// A square of whole vectors of words, which reads each line of the source only once.
HWY_INLINE void TransposeWordSquare(const TransposeTask& task, size_t row, size_t column) {
    constexpr size_t kBlocks = kVectorBytes / 16;
    const size_t top = AtMost(row, task.rows - kLanes<uint32_t>);
    const size_t left = AtMost(column, task.columns - kLanes<uint32_t>);
    Vec<uint32_t> squares[kBlocks][4];
    Unroll<kBlocks>([&](auto block) {
        Unroll<4>([&](auto line) {
            squares[block][line] =
                Load(kTag<uint32_t>, SourceRow(task, top + 4 * block + line) + left * sizeof(uint32_t));
        });
        TransposeSquares(squares[block]);
    });
    Unroll<4>([&](auto line) {
        Vec<uint32_t> blocks[kBlocks];
        Unroll<kBlocks>([&](auto block) { blocks[block] = squares[block][line]; });
        TransposeBlocks(blocks);
        Unroll<kBlocks>([&](auto block) {
            Store(blocks[block], task.target + (left + 4 * block + line) * task.targetStride + top * sizeof(uint32_t));
        });
    });
}

/// In the order of TransposeTiles.
HWY_INLINE void TransposeWords(const TransposeTask& task) {
    const size_t stripHeight = task.rowOffsets != nullptr || task.rows > task.columns ? 256 : kLanes<uint32_t>;
    for (size_t top = 0; top < task.rows; top += stripHeight) {
        for (size_t column = 0; column < task.columns; column += kLanes<uint32_t>) {
            for (size_t row = top; row < AtMost(top + stripHeight, task.rows); row += kLanes<uint32_t>) {
                TransposeWordSquare(task, row, column);
            }
        }
    }
}

/// Between pixels of so many channels and a plane for each channel. There are pixels for one vector at least.
template <typename T, size_t Channels>
HWY_INLINE void TransposePixels(const TransposeTask& task, bool makesPlanes) {
    constexpr auto kD = kTag<T>;
    const size_t pixels = makesPlanes ? task.rows : task.columns;
    for (size_t next = 0; next < pixels; next += kLanes<T>) {
        const size_t offset = AtMost(next, pixels - kLanes<T>) * sizeof(T);
        Vec<T> planes[Channels];
        if (makesPlanes) {
            const auto* source = reinterpret_cast<const T*>(task.source + offset * Channels);
            if constexpr (Channels == 2) {
                hn::LoadInterleaved2(kD, source, planes[0], planes[1]);
            } else if constexpr (Channels == 3) {
                hn::LoadInterleaved3(kD, source, planes[0], planes[1], planes[2]);
            } else {
                hn::LoadInterleaved4(kD, source, planes[0], planes[1], planes[2], planes[3]);
            }
            Unroll<Channels>(
                [&](auto plane) { Store(planes[plane], task.target + plane * task.targetStride + offset); });
        } else {
            Unroll<Channels>([&](auto plane) {
                planes[plane] = Load(kD, task.source + ptrdiff_t{plane} * task.sourceStride + offset);
            });
            auto* target = reinterpret_cast<T*>(task.target + offset * Channels);
            if constexpr (Channels == 2) {
                hn::StoreInterleaved2(planes[0], planes[1], kD, target);
            } else if constexpr (Channels == 3) {
                hn::StoreInterleaved3(planes[0], planes[1], planes[2], kD, target);
            } else {
                hn::StoreInterleaved4(planes[0], planes[1], planes[2], planes[3], kD, target);
            }
        }
    }
}

/// Returns false unless one side is contiguous pixels of 2 to 4 channels.
template <typename T>
HWY_INLINE bool TryToTransposePixels(const TransposeTask& task) {
    bool isDone = false;
    Unroll<3>([&](auto index) {
        constexpr size_t kChannels = index + 2;
        constexpr size_t kPixelBytes = kChannels * sizeof(T);
        const bool makesPlanes =
            task.columns == kChannels && task.sourceStride == ptrdiff_t{kPixelBytes} && task.rows >= kLanes<T>;
        const bool makesPixels =
            task.rows == kChannels && task.targetStride == kPixelBytes && task.columns >= kLanes<T>;
        if (!isDone && (makesPlanes || makesPixels)) {
            TransposePixels<T, kChannels>(task, makesPlanes);
            isDone = true;
        }
    });
    return isDone;
}

template <typename T>
[[gnu::flatten]] void TransposeAs(const TransposeTask& given) {
    const TransposeTask task = given; // a copy, which the stores can't alias
    constexpr size_t kSide = 16 / sizeof(T);
    const bool isEven = task.rowOffsets == nullptr;
    if constexpr (sizeof(T) < 8) {
        if (isEven && TryToTransposePixels<T>(task)) {
            return;
        }
    }
    if constexpr (sizeof(T) == sizeof(uint32_t)) {
        constexpr size_t kLongRow = 256; // in shorter ones, the overlap of the last square costs more than is gained
        const bool gains = !isEven || (kVectorBytes == 64 && (task.rows > task.columns || task.columns >= kLongRow));
        if (gains && task.rows >= kLanes<T> && task.columns >= kLanes<T>) {
            TransposeWords(task);
            return;
        }
    }
    if (isEven && task.rows >= kLanes<T> && task.columns >= kSide) {
        TransposeTiles<T>(task);
        return;
    }

    const hn::Full128<T> d;
    for (size_t top = 0; top < task.rows; top += kSide) {
        const size_t height = AtMost(task.rows - top, kSide);
        for (size_t left = 0; left < task.columns; left += kSide) {
            const size_t width = AtMost(task.columns - left, kSide);
            hn::Vec128<T> square[kSide];
            for (size_t row = 0; row < kSide; ++row) {
                square[row] =
                    row < height ? LoadFirst(d, SourceRow(task, top + row) + left * sizeof(T), width) : hn::Zero(d);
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

/// x86's string copy needn't read the lines that it overwrites. It is slow to start, and on AMD's cores also where the
/// target is just ahead of the source within their pages.
HWY_INLINE bool TryToCopyAsString([[maybe_unused]] const std::byte* source, [[maybe_unused]] std::byte* target,
                                  [[maybe_unused]] size_t bytes) {
#if HWY_ARCH_X86
    constexpr size_t kPageBytes = 4096;
    const size_t lead = (reinterpret_cast<uintptr_t>(target) - reinterpret_cast<uintptr_t>(source)) % kPageBytes;
    if (bytes >= 2 * kPageBytes && (lead == 0 || lead >= kWidestVector / 2)) {
        asm volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(bytes) : : "memory");
        return true;
    }
#endif
    return false;
}

/// Copies every other element, as a slice with a step of 2 does, and leaves the last few in the task.
template <typename T>
HWY_INLINE void CopyEveryOther(RowsTask& task) {
    for (; task.rows > kLanes<T>; task.rows -= kLanes<T>) {
        Store(hn::ConcatEven(kTag<T>, Load(kTag<T>, task.source + kVectorBytes), Load(kTag<T>, task.source)),
              task.target);
        task.source += 2 * kVectorBytes;
        task.target += kVectorBytes;
    }
}

/// Picks elements of four bytes, with one store for every four, and leaves the last few in the task.
HWY_INLINE void PickWords(RowsTask& task) {
    for (; task.rows >= 4; task.rows -= 4) {
        uint32_t words[4];
        Unroll<4>(
            [&](auto word) { words[word] = ReadScalar<uint32_t>(task.source + task.picks[word] * sizeof(uint32_t)); });
        std::memcpy(task.target, words, sizeof(words));
        task.picks += 4;
        task.target += sizeof(words);
    }
}

/// Moves each row as pieces of Bytes, of which the last may overlap the one before.
template <size_t Bytes>
void CopyRowsInPieces(const RowsTask& given) {
    RowsTask task = given; // a copy, which the stores can't alias
    const hn::CappedTag<uint8_t, Bytes> d;
    if constexpr (Bytes == sizeof(uint32_t)) {
        if (task.picks != nullptr && task.rowBytes == Bytes && task.sourceStride == ptrdiff_t{Bytes} &&
            task.targetStride == Bytes) {
            PickWords(task);
        }
    }
    if constexpr (Bytes <= sizeof(uint32_t)) {
        if (task.picks == nullptr && task.rowBytes == Bytes && task.sourceStride == ptrdiff_t{2 * Bytes} &&
            task.targetStride == Bytes) {
            CopyEveryOther<hwy::UnsignedFromSize<Bytes>>(task);
        }
    }
    if (task.picks == nullptr && task.rowBytes == Bytes) {
#pragma GCC unroll 4
        for (size_t row = 0; row < task.rows; ++row) {
            Store(Load(d, task.source + static_cast<ptrdiff_t>(row) * task.sourceStride),
                  task.target + row * task.targetStride);
        }
        return;
    }
    if (task.rowBytes == Bytes) {
#pragma GCC unroll 4
        for (size_t row = 0; row < task.rows; ++row) {
            Store(Load(d, task.source + static_cast<ptrdiff_t>(task.picks[row]) * task.sourceStride),
                  task.target + row * task.targetStride);
        }
        return;
    }
    for (size_t row = 0; row < task.rows; ++row) {
        const std::byte* source =
            task.source + static_cast<ptrdiff_t>(task.picks == nullptr ? row : task.picks[row]) * task.sourceStride;
        std::byte* target = task.target + row * task.targetStride;
        if (Bytes == kWidestVector && TryToCopyAsString(source, target, task.rowBytes)) {
            continue;
        }
        for (size_t done = 0; done + Bytes < task.rowBytes; done += Bytes) {
            Store(Load(d, source + done), target + done);
        }
        Store(Load(d, source + task.rowBytes - Bytes), target + task.rowBytes - Bytes);
    }
}

} // namespace

void CopyRows(const RowsTask& task) {
    Unroll<std::bit_width(kVectorBytes)>([&](auto power) {
        if (std::bit_floor(AtMost(task.rowBytes, kVectorBytes)) == size_t{1} << power) {
            CopyRowsInPieces<size_t{1} << power>(task);
        }
    });
}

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
