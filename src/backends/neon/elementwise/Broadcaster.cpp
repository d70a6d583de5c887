#include "neon/elementwise/Broadcaster.hpp"

#include <algorithm>
#include <cstring>

namespace tenon::neon {

void RepeatPattern(std::byte* target, size_t period, size_t bytes) {
    for (size_t done = period; done < bytes; done *= 2) {
        std::memcpy(target + done, target, std::min(done, bytes - done));
    }
}

Broadcaster::Broadcaster(const Kernels& kernels, Broadcast broadcast, size_t elementBytes)
    : kernels_(&kernels), broadcast_(std::move(broadcast)), elementBytes_(elementBytes), row_(broadcast_.sizes.back()) {
    const Dims& sizes = broadcast_.sizes;
    plane_ = row_ * (sizes.size() > 1 ? sizes[sizes.size() - 2] : 1);
    if (broadcast_.strides[0] == 0) {
        period_ = ElementCount(sizes) / sizes[0];
    }

    // Rows shorter than a vector, as of [N,1] over [N,3], are made many at a time by a shuffle.
    const size_t rowBytes = row_ * elementBytes;
    if (broadcast_.strides.back() == 0 && rowBytes < kWidestVector) {
        shuffle_.resize(RoundUp(kShuffleSource * row_, kWidestVector));
        for (size_t byte = 0; byte < kShuffleSource * row_; ++byte) {
            shuffle_[byte] = static_cast<uint8_t>(byte / rowBytes * elementBytes + byte % elementBytes);
        }
    }
}

const std::byte* Broadcaster::View(const std::byte* source, size_t begin, size_t count, std::byte* scratch) const {
    if (broadcast_.strides.back() == 1 && begin % row_ + count <= row_) {
        return source + broadcast_(begin) * elementBytes_;
    }
    Copy(source, begin, count, scratch);
    return scratch;
}

void Broadcaster::Copy(const std::byte* source, size_t begin, size_t count, std::byte* scratch) const {
    if (broadcast_.sizes.size() == 2 && broadcast_.strides[1] == 0 && begin % row_ == 0 && count % row_ == 0) {
        kernels_->repeat(source + begin / row_ * elementBytes_, scratch, count / row_, row_, elementBytes_,
                         shuffle_.empty() ? nullptr : shuffle_.data());
        return;
    }
    while (count > 0) {
        const std::byte* first = source + broadcast_(begin) * elementBytes_;
        const size_t inPlane = std::min(count, plane_ - begin % plane_);
        const size_t done = broadcast_.strides.back() == 0 ? CopyRepeatedElements(first, begin, inPlane, scratch)
                                                           : CopyRepeatedRow(first, begin, inPlane, scratch);
        begin += done;
        count -= done;
        scratch += done * elementBytes_;
    }
}

// Each of these copies the rest of a row, or else whole rows, and returns how many elements that was.

size_t Broadcaster::CopyRepeatedElements(const std::byte* source, size_t begin, size_t count,
                                         std::byte* scratch) const {
    const size_t inRow = std::min(count, row_ - begin % row_);
    if (inRow < row_) {
        kernels_->repeat(source, scratch, 1, inRow, elementBytes_, nullptr);
        return inRow;
    }
    const size_t rows = count / row_;
    kernels_->repeat(source, scratch, rows, row_, elementBytes_, shuffle_.empty() ? nullptr : shuffle_.data());
    return rows * row_;
}

size_t Broadcaster::CopyRepeatedRow(const std::byte* source, size_t begin, size_t count, std::byte* scratch) const {
    const size_t inRow = std::min(count, row_ - begin % row_);
    std::memcpy(scratch, source, inRow * elementBytes_);
    if (inRow < row_) {
        return inRow;
    }
    RepeatPattern(scratch, row_ * elementBytes_, count * elementBytes_);
    return count;
}

} // namespace tenon::neon
