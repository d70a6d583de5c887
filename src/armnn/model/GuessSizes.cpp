#include "model/InputSizes.hpp"

#include <tenon/Cancellation.hpp>

#include <algorithm>
#include <charconv>
#include <sstream>

// Sizes to show, check and time a model with, before anyone has given it any.
namespace tenon {
namespace {

// By attempt.
constexpr int64_t kImageSides[] = {224, 256, 64, 32, 8, 1};
constexpr int64_t kLengths[] = {32, 256, 64, 8, 2, 1};

} // namespace

int64_t InputSizes::Guess(size_t size, size_t attempt) const {
    const FreeSize& free = sizes_[size];
    const Port& port = inputs_[free.input];
    const Dims dims = DimsOf(port.info);
    if ((free.axis == 0 && dims.size() > 1) || free.name.find("batch") != std::string::npos) {
        return 1;
    }
    const auto freeBesidesBatch = std::ranges::count_if(port.freeAxes, [](size_t axis) { return axis > 0; });
    return dims.size() == 4 && freeBesidesBatch >= 2 ? kImageSides[attempt] : kLengths[attempt];
}

/// Exporters write names such as "past + length". They don't always mean them, so those only guide a guess.
std::optional<int64_t> InputSizes::SumInName(size_t size, const SizeChoice& choice) const {
    std::string name = sizes_[size].name;
    std::erase(name, ' ');
    if (name.find('+') == std::string::npos) {
        return std::nullopt;
    }
    int64_t sum = 0;
    std::istringstream terms(name);
    for (std::string term; std::getline(terms, term, '+');) {
        const auto named = std::ranges::find(sizes_, term, &FreeSize::name);
        uint16_t number = 0;
        if (named != sizes_.end()) {
            sum += choice[static_cast<size_t>(named - sizes_.begin())];
        } else if (std::from_chars(term.data(), term.data() + term.size(), number).ec == std::errc()) {
            sum += number;
        } else {
            return std::nullopt;
        }
    }
    return std::min<int64_t>(sum, UINT32_MAX);
}

std::vector<SizeChoice> InputSizes::Guesses(const PartialChoice& given) const {
    std::vector<SizeChoice> guesses;
    for (size_t attempt = 0; attempt < std::size(kLengths); ++attempt) {
        SizeChoice choice(Count());
        for (size_t size = 0; size < Count(); ++size) {
            choice[size] = given[size].value_or(Guess(size, attempt));
        }
        for (size_t size = 0; size < Count(); ++size) {
            if (!given[size]) {
                choice[size] = SumInName(size, choice).value_or(choice[size]);
            }
        }
        if (std::ranges::count(guesses, choice) == 0) {
            guesses.push_back(std::move(choice));
        }
    }
    return guesses;
}

/// It changes one size at a time, and keeps a change that gets further down the requirements.
void MeetRequirements(const SizeTable& table, const PartialChoice& given, SizeChoice& choice) {
    constexpr int64_t kLargestTried = 4096;
    constexpr size_t kMostWork = 4'000'000;   // formulas evaluated, which takes some tens of milliseconds
    constexpr size_t kWorkOfElementwise = 50; // such a formula is a whole layer
    const auto elementwise = std::ranges::count(table.Formulas(), Formula::Kind::Elementwise, &Formula::kind);
    const size_t workOfOne = table.Formulas().size() + static_cast<size_t>(elementwise) * kWorkOfElementwise;
    SizeValues values;
    const auto progress = [&] {
        CheckCancelled();
        table.Evaluate(choice, values);
        return table.FirstFailure(values);
    };

    size_t met = progress();
    size_t work = 0;
    for (int64_t step = 1; step <= kLargestTried && met < table.Requirements().size() && work < kMostWork; ++step) {
        for (size_t size = 0; size < choice.size() && work < kMostWork; ++size) {
            if (given[size]) {
                continue;
            }
            // Upwards first, since a size of 1 broadcasts with anything and says little about the model.
            const int64_t before = choice[size];
            choice[size] = (before + step - 1) % kLargestTried + 1;
            work += workOfOne;
            if (const size_t now = progress(); now > met) {
                met = now;
                step = 0;
                break;
            }
            choice[size] = before;
        }
    }
}

} // namespace tenon
