#include "cl/codegen/SharedText.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace tenon::opencl {
namespace {

/// A size is between two of these. OpenCL C has no use for the character.
constexpr char kSizeMark = '`';

/// A text that has been cut at its marks. There is one more piece than there are sizes.
struct MarkedText {
    explicit MarkedText(std::string_view text) {
        for (size_t mark = text.find(kSizeMark); mark != std::string_view::npos; mark = text.find(kSizeMark)) {
            pieces.push_back(text.substr(0, mark));
            sizes.push_back(static_cast<uint32_t>(std::strtoul(&text[mark + 1], nullptr, 10)));
            text.remove_prefix(text.find(kSizeMark, mark + 1) + 1);
        }
        pieces.push_back(text);
    }

    std::vector<std::string_view> pieces;
    std::vector<uint32_t> sizes;
};

/// One size's values, by kernel.
using SizeValues = std::vector<uint32_t>;

/// The expression for a size. If it is an argument that is not yet among `arguments`, it is added.
std::string SizeText(SizeValues values, std::vector<SizeValues>& arguments) {
    if (std::ranges::equal(std::span(values).subspan(1), std::span(values).first(values.size() - 1))) {
        return fmt::format("{}u", values[0]);
    }

    // The compiler is shown the power of two that divides all, so that it can still drop tests for remainders.
    uint32_t allBits = 0;
    for (const uint32_t value : values) {
        allBits |= value;
    }
    const int shift = std::countr_zero(allBits);
    for (uint32_t& value : values) {
        value >>= shift;
    }
    const auto place = static_cast<size_t>(std::ranges::find(arguments, values) - arguments.begin());
    if (place == arguments.size()) {
        arguments.push_back(std::move(values));
    }
    return fmt::format("(sizes{}.s{} << {})", place / kNumbersInParameter, place % kNumbersInParameter, shift);
}

/// Defines the macros with which each function's parameters and arguments end.
std::string SizeParameterText(size_t parameters) {
    std::string declarations;
    std::string names;
    for (size_t index = 0; index < parameters; ++index) {
        declarations += fmt::format(", uint{} sizes{}", kNumbersInParameter, index);
        names += fmt::format(", sizes{}", index);
    }
    return fmt::format("#undef SIZE_PARAMETERS\n#define SIZE_PARAMETERS {}\n"
                       "#undef SIZE_ARGUMENTS\n#define SIZE_ARGUMENTS {}\n",
                       declarations, names);
}

} // namespace

std::string ShareableSize(uint32_t value) { return fmt::format("{0}{1}{0}", kSizeMark, value); }

std::string FamilyOf(const KernelText& kernel) {
    // A body is one of the library's own strings, so its address names it.
    return fmt::format("{} {}", fmt::ptr(&kernel.body.front()),
                       fmt::join(MarkedText(kernel.definitions).pieces, std::string_view(&kSizeMark, 1)));
}

size_t MostSizeParameters(const KernelText& kernel) {
    return DivideUp(MarkedText(kernel.definitions).sizes.size(), kNumbersInParameter);
}

SharedText ShareText(std::span<const KernelText* const> kernels) {
    std::vector<MarkedText> texts;
    for (const KernelText* kernel : kernels) {
        texts.emplace_back(kernel->definitions);
    }

    std::string definitions(texts[0].pieces[0]);
    std::vector<SizeValues> arguments;
    for (size_t mark = 0; mark < texts[0].sizes.size(); ++mark) {
        SizeValues values(texts.size());
        std::ranges::transform(texts, values.begin(), [&](const MarkedText& text) { return text.sizes[mark]; });
        definitions += SizeText(std::move(values), arguments);
        definitions += texts[0].pieces[mark + 1];
    }

    const size_t parameters = DivideUp(arguments.size(), kNumbersInParameter);
    SharedText shared{.definitions = SizeParameterText(parameters) + definitions, .sizes = {}};
    for (size_t kernel = 0; kernel < kernels.size(); ++kernel) {
        std::vector<uint32_t>& sizes = shared.sizes.emplace_back(parameters * kNumbersInParameter);
        std::ranges::transform(arguments, sizes.begin(), [&](const SizeValues& values) { return values[kernel]; });
    }
    return shared;
}

} // namespace tenon::opencl
