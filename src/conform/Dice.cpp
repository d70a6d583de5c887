#include "conform/Dice.hpp"

#include <tenon/Elements.hpp>

#include <cmath>

namespace tenon::conform {

double Dice::Magnitude(double lowest, double highest) { return std::exp(Real(std::log(lowest), std::log(highest))); }

Array Dice::Fill(const TensorInfo& info, bool hasExtremes) {
    using Limits = std::numeric_limits<float>;
    const ElementType type(info);
    const IntegerRange range = RangeOf(type.type);
    const bool isWhole = OneIn(4); // so that floats are sometimes equal
    const bool isSmall = IsIntegerType(type.type) && OneIn(2);

    Array array(info);
    for (size_t index = 0; index < array.Count(); ++index) {
        const bool isExtreme = hasExtremes && OneIn(4);
        if (IsFloatType(type.type)) {
            const double ordinary = Real(-6, 6);
            const double extreme = Pick({0.0F, 1.0F, 0.5F, 2.5F, 1e-20F, 100.0F, 70000.0F, 3e9F, 1e19F, Limits::max(),
                                         Limits::infinity(), Limits::quiet_NaN()});
            const double usual = isWhole ? std::round(ordinary) : ordinary;
            type.StoreReal(array.Data(), index, isExtreme ? std::copysign(extreme, ordinary) : usual);
        } else if (isExtreme) {
            type.StoreInteger(array.Data(), index,
                              Pick<int64_t>({range.lowest, range.lowest + 1, range.highest, type.offset, 1, -1}));
        } else if (type.type == DataType::Boolean) {
            type.StoreInteger(array.Data(), index, OneIn(2) ? 1 : 0);
        } else {
            // A plain integer is not 0, so that most divisions succeed.
            const int64_t small = static_cast<int64_t>(Between(1, 12)) * (range.lowest < 0 && OneIn(2) ? -1 : 1);
            type.StoreInteger(array.Data(), index, isSmall ? small : static_cast<int64_t>(bits_()),
                              ConvertPolicy::Wrap);
            if (IsIntegerType(type.type) && type.LoadInteger(array.Data(), index) == 0) {
                type.StoreInteger(array.Data(), index, small);
            }
        }
    }
    return array;
}

} // namespace tenon::conform
