#include "cl/tuning/Estimate.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace tenon::opencl {

double Estimate::Cycles() const {
    std::array<double, kStart + 1> cycles{};
    for (const Term& term : terms_) {
        cycles[term.limit] += term.cost->cycles * term.count;
    }
    return cycles[kStart] + std::hypot(cycles[kIssue], cycles[kCache], cycles[kLatency]);
}

std::string Estimate::Terms() const {
    std::vector<std::string> texts;
    for (const Term& term : terms_) {
        texts.push_back(fmt::format(R"([{}, "{}", {}])", static_cast<int>(term.limit), term.cost->name, term.count));
    }
    return fmt::format("[{}]", fmt::join(texts, ", "));
}

} // namespace tenon::opencl
