#pragma once

#include "neon/elementwise/Broadcaster.hpp"

#include <tenon/Array.hpp>
#include <tenon/Elements.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <memory>

namespace tenon::neon {

/// Rows of an input's real 0, which one layer's stages share across all plans. There is at most one for each power of
/// two, so a new width seldom adds one. Threads plan at the same time, and it takes no lock.
class PaddingRows {
public:
    explicit PaddingRows(const ElementType& type) : type_(type) {}
    PaddingRows(const PaddingRows&) = delete;
    PaddingRows& operator=(const PaddingRows&) = delete;

    ~PaddingRows() {
        for (const std::atomic<const Row*>& row : rows_) {
            delete row.load();
        }
    }

    /// It lives as long as this does.
    Span<const std::byte> Get(size_t bytes) {
        const size_t room = std::bit_ceil(std::max(bytes, type_.Size()));
        std::atomic<const Row*>& slot = rows_.at(static_cast<size_t>(std::countr_zero(room)));
        if (slot.load() == nullptr) {
            auto row = std::make_unique<Row>(room);
            type_.StoreReal(row->data(), 0, 0.0F);
            RepeatPattern(row->data(), type_.Size(), room);
            const Row* made = row.release();
            if (const Row* none = nullptr; !slot.compare_exchange_strong(none, made)) {
                delete made; // another thread was first
            }
        }
        return {slot.load()->data(), bytes};
    }

private:
    using Row = AlignedVector<std::byte>;

    ElementType type_;
    std::array<std::atomic<const Row*>, 8 * sizeof(size_t)> rows_{};
};

} // namespace tenon::neon
