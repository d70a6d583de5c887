#include "cl/tuning/Sharing.hpp"

#include "cl/InParallel.hpp"
#include "cl/codegen/SharedText.hpp"

#include <algorithm>
#include <cmath>

namespace tenon::opencl {
namespace {

/// A kernel of its own is built if that saves a run so many cycles, which are about 2 µs. It takes NVIDIA's
/// compiler a tenth of a second, and that builds one at a time. On an H200, four times as many cost ResNet-50 a tenth.
constexpr double kCyclesWorthAKernel = 4000;

/// No layer is to take more than this many times as long as with a kernel of its own.
constexpr double kMostSlowdown = 1.4;

/// What sizes cost as arguments: divisions at the kernel's start, and a little more work for each address.
constexpr double kCyclesOfDivisions = 200;
constexpr double kSlowdownOfAddresses = 1.02;

/// Requests that share a kernel.
struct Team {
    std::vector<size_t> members;

    /// Of all their launches in a run, by the number of the work size. It is infinite for one that any can't have.
    std::vector<double> cycles;

    /// The least that they take: with the best of those or, for one member, with a kernel of its own.
    double leastCycles = INFINITY;
};

double LeastCyclesTogether(const Team& left, const Team& right) {
    double least = INFINITY;
    for (size_t size = 0; size < left.cycles.size(); ++size) {
        least = std::min(least, left.cycles[size] + right.cycles[size]);
    }
    return least;
}

/// Joins the two teams that lose least by it, until that is too much.
void JoinTeams(std::vector<Team>& teams) {
    const auto lossOf = [&](size_t left, size_t right) {
        return LeastCyclesTogether(teams[left], teams[right]) - teams[left].leastCycles - teams[right].leastCycles;
    };
    std::map<std::pair<size_t, size_t>, double> losses;
    for (size_t right = 0; right < teams.size(); ++right) {
        for (size_t left = 0; left < right; ++left) {
            losses[{left, right}] = lossOf(left, right);
        }
    }
    while (!losses.empty()) {
        const auto best = std::ranges::min_element(losses, {}, [](const auto& entry) { return entry.second; });
        if (best->second > kCyclesWorthAKernel) {
            break;
        }
        const size_t kept = best->first.first;
        const size_t gone = best->first.second;
        Team& team = teams[kept];
        team.leastCycles = LeastCyclesTogether(team, teams[gone]);
        std::ranges::transform(team.cycles, teams[gone].cycles, team.cycles.begin(), std::plus());
        std::ranges::copy(std::exchange(teams[gone].members, {}), std::back_inserter(team.members));

        std::erase_if(losses,
                      [&](const auto& entry) { return entry.first.first == gone || entry.first.second == gone; });
        for (auto& [pair, loss] : losses) {
            if (pair.first == kept || pair.second == kept) {
                loss = lossOf(pair.first, pair.second);
            }
        }
    }
    std::erase_if(teams, [](const Team& team) { return team.members.empty(); });
}

/// For the work sizes that are worth a look, and that neither the device nor the user rules out.
Estimates EstimatesOf(const Gpu& gpu, const KernelRequest& request) {
    const bool allowsWarpgroups = std::ranges::any_of(request.choices, UsesWarpgroups);
    Estimates estimates = request.text->workSizes.estimate();
    std::erase_if(estimates, [&](const auto& estimate) {
        return GroupSizeOf(estimate.first) > gpu.mostWorkItems || (UsesWarpgroups(estimate.first) && !allowsWarpgroups);
    });

    // The smallest work-groups stay, in case the kernel turns out not to fit with any other.
    double leastCycles = INFINITY;
    size_t smallestGroup = SIZE_MAX;
    for (const auto& [size, cycles] : estimates) {
        leastCycles = std::min(leastCycles, cycles);
        smallestGroup = std::min(smallestGroup, GroupSizeOf(size));
    }
    std::erase_if(estimates, [&](const auto& estimate) {
        return estimate.second > leastCycles * kMostSlowdown && GroupSizeOf(estimate.first) > smallestGroup;
    });
    return estimates;
}

/// The requests of one family, and the work sizes that any of them can have.
class Family {
public:
    Family(const Gpu& gpu, std::vector<KernelRequest> requests) : requests_(std::move(requests)) {
        std::vector<Estimates> estimates(requests_.size());
        InParallel(requests_.size(), [&](size_t member) { estimates[member] = EstimatesOf(gpu, requests_[member]); });
        for (size_t member = 0; member < requests_.size(); ++member) {
            teams_.push_back(TeamOfOne(member, std::move(estimates[member])));
        }
        for (Team& team : teams_) {
            team.cycles.resize(numbers_.size(), INFINITY);
        }
    }

    std::vector<KernelRequest> Share() && {
        JoinTeams(teams_);
        std::vector<KernelRequest> shared;
        for (const Team& team : teams_) {
            KernelRequest& request = shared.emplace_back(std::move(requests_[team.members[0]]));
            for (const size_t member : std::span(team.members).subspan(1)) {
                request.sharers.push_back(requests_[member].text);
            }
            if (!request.sharers.empty()) {
                request.choices = ChoicesOf(team);
            }
        }
        return shared;
    }

private:
    Team TeamOfOne(size_t member, Estimates estimates) {
        const auto launches = static_cast<double>(requests_[member].launches);
        Team team{.members = {member}, .cycles = {}};
        for (auto& [size, cycles] : estimates) {
            const size_t number = numbers_.try_emplace(std::move(size), numbers_.size()).first->second;
            team.cycles.resize(numbers_.size(), INFINITY);
            team.cycles[number] = launches * (cycles * kSlowdownOfAddresses + kCyclesOfDivisions);
            team.leastCycles = std::min(team.leastCycles, launches * cycles);
        }
        return team;
    }

    std::vector<WorkSize> ChoicesOf(const Team& team) const {
        std::multimap<double, const WorkSize*> ranking;
        for (const auto& [size, number] : numbers_) {
            if (std::isfinite(team.cycles[number])) {
                ranking.emplace(team.cycles[number], &size);
            }
        }
        std::vector<WorkSize> choices;
        choices.reserve(ranking.size());
        for (const auto& [cycles, size] : ranking) {
            choices.push_back(*size);
        }
        return choices;
    }

    std::vector<KernelRequest> requests_;
    std::map<WorkSize, size_t> numbers_;
    std::vector<Team> teams_;
};

bool CanShare(const Gpu& gpu, const KernelRequest& request) {
    // A buffer and its offset take as much room as a parameter of numbers.
    const KernelText& text = *request.text;
    const size_t room = text.arguments.size() + text.numbers.size() / kNumbersInParameter + MostSizeParameters(text);
    return text.workSizes.estimate && !request.isTuned && !request.choices.empty() && room <= gpu.mostBuffers;
}

} // namespace

std::vector<KernelRequest> ShareKernels(const Gpu& gpu, std::vector<KernelRequest> requests) {
    // The time to form teams grows with the cube of a family's size.
    constexpr size_t kLargestFamily = 64;

    // They are in the order of their first requests, so that each process writes the same programs.
    std::vector<std::vector<KernelRequest>> families;
    std::map<std::string, size_t> places;
    for (KernelRequest& request : requests) {
        size_t place = families.size();
        if (CanShare(gpu, request)) {
            size_t& latest = places.try_emplace(FamilyOf(*request.text), place).first->second;
            if (latest < families.size() && families[latest].size() == kLargestFamily) {
                latest = place;
            }
            place = latest;
        }
        families.resize(std::max(families.size(), place + 1));
        families[place].push_back(std::move(request));
    }

    std::vector<KernelRequest> shared;
    for (std::vector<KernelRequest>& family : families) {
        if (family.size() > 1) {
            family = Family(gpu, std::move(family)).Share();
        }
        std::ranges::move(family, std::back_inserter(shared));
    }
    return shared;
}

} // namespace tenon::opencl
