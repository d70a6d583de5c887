#include "reference/RefWorkloads.hpp"

#include <tenon/backend/Selection.hpp>

#include <algorithm>
#include <compare>
#include <numeric>
#include <span>

// TopK, NonZero and Unique.
namespace tenon::reference {
namespace {

class DistinctRows {
public:
    explicit DistinctRows(const Layer& layer)
        : type_(layer.Input()),
          rows_(layer.Input().GetShape()[0]),
          columns_(layer.Input().GetShape()[1]),
          isSorted_(layer.Parameters<UniqueDescriptor>().isSorted) {}

    size_t ScratchBytes() const { return rows_ * sizeof(int32_t); }

    void operator()(const TensorPack& pack) const {
        const std::span firstPlaces(pack.Output<int32_t>(0), rows_);
        const std::span counts(pack.Output<int32_t>(1), rows_);
        const std::span inverse(pack.Output<int32_t>(2), rows_);
        std::ranges::fill(firstPlaces, 0);
        std::ranges::fill(counts, 0);

        const std::span order(static_cast<int32_t*>(pack.scratch), rows_);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, [&](int32_t one, int32_t other) {
            const std::strong_ordering byValue = Compare(pack, one, other);
            return std::is_eq(byValue) ? one < other : std::is_lt(byValue);
        });

        // For now, each row's entry of the inverse is the place of the first row that equals it.
        int32_t count = 0;
        for (const int32_t row : order) {
            if (count == 0 || std::is_neq(Compare(pack, firstPlaces[count - 1], row))) {
                firstPlaces[count++] = row;
            }
            inverse[row] = firstPlaces[count - 1];
        }
        if (!isSorted_) {
            std::ranges::sort(firstPlaces.first(count));
        }

        const std::span numberAt = order; // of the distinct row that first occurs at a place
        for (int32_t number = 0; number < count; ++number) {
            numberAt[firstPlaces[number]] = number;
        }
        for (int32_t& entry : inverse) {
            entry = numberAt[entry];
            ++counts[entry];
        }
        *pack.Output<int32_t>(3) = count;
    }

private:
    std::strong_ordering Compare(const TensorPack& pack, size_t one, size_t other) const {
        for (size_t column = 0; column < columns_; ++column) {
            const std::strong_ordering order = OrderKey(type_, pack.inputs[0], one * columns_ + column) <=>
                                               OrderKey(type_, pack.inputs[0], other * columns_ + column);
            if (std::is_neq(order)) {
                return order;
            }
        }
        return std::strong_ordering::equal;
    }

    ElementType type_;
    size_t rows_;
    size_t columns_;
    bool isSorted_;
};

} // namespace

Workload MakeTopK(const Layer& layer) {
    const TopK shape(layer);
    const auto run = [shape](const TensorPack& pack) {
        auto* const elements = static_cast<RankedElement*>(pack.scratch);
        for (size_t line = 0; line < shape.lines; ++line) {
            for (size_t place = 0; place < shape.length; ++place) {
                elements[place] = {OrderKey(shape.type, pack.inputs[0], line * shape.length + place),
                                   shape.wantsLargest, place};
            }
            std::partial_sort(elements, elements + shape.count, elements + shape.length);
            shape.Write(elements, line, pack.inputs[0], pack.outputs[0], pack.Output<int32_t>(1));
        }
    };
    return {WorkloadName("Ref", layer), run, shape.length * sizeof(RankedElement)};
}

Workload MakeNonZero(const Layer& layer) {
    const auto run = [type = ElementType(layer.Input()),
                      count = layer.Input().GetNumElements()](const TensorPack& pack) {
        std::fill_n(pack.Output<int32_t>(0), count, 0);
        int32_t found = 0;
        for (size_t place = 0; place < count; ++place) {
            if (type.LoadReal<double>(pack.inputs[0], place) != 0) {
                pack.Output<int32_t>(0)[found++] = static_cast<int32_t>(place);
            }
        }
        *pack.Output<int32_t>(1) = found;
    };
    return {WorkloadName("Ref", layer), run};
}

Workload MakeUnique(const Layer& layer) {
    const DistinctRows finder(layer);
    return {WorkloadName("Ref", layer), finder, finder.ScratchBytes()};
}

} // namespace tenon::reference
