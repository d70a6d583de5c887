#include "cl/fusion/JoinLaunches.hpp"

#include "cl/codegen/Chain.hpp"

#include <algorithm>

namespace tenon::opencl {
namespace {

/// On an H200, a guest saves the host 5 to 7 µs and costs the device 2. Beyond these sizes, it is the device that a run
/// waits for.
constexpr size_t kMostGuestItemsOfAUnit = 512;
constexpr size_t kMostMultiplicationsOfAUnit = 1 << 20;
constexpr size_t kMultiplicationsLikeAStore = 128;

bool HasFreeSizes(const KernelText& kernel) { return !kernel.numbers.empty(); }

/// For a guest or a host, at this plan's sizes.
bool IsSmall(const Gpu& gpu, const KernelText& kernel) {
    if (const std::optional<AsGuest>& guest = kernel.workSizes.asGuest) {
        return guest->items <= gpu.computeUnits * kMostGuestItemsOfAUnit;
    }
    const AsHost& host = kernel.workSizes.asHost.value();
    return host.results <=
           gpu.computeUnits * kMostMultiplicationsOfAUnit / std::max(host.depth, kMultiplicationsLikeAStore);
}

/// Moves a job's kernels to the end of another's. What it reads of the other's outputs is no input of the two.
void Append(Job& joined, Job& job, const ViewSources& views) {
    std::vector<Argument> inputs;
    for (const Operand& input : job.inputs) {
        const auto written = std::ranges::find(joined.outputs, SourceOf(views, input.id), &Operand::id);
        if (input.constant || written == joined.outputs.end()) {
            inputs.push_back({Argument::Kind::Input, joined.inputs.size()});
            joined.inputs.push_back(input);
        } else {
            inputs.push_back({Argument::Kind::Output, static_cast<size_t>(written - joined.outputs.begin())});
        }
    }
    for (KernelText& kernel : job.kernels) {
        for (Argument& argument : kernel.arguments) {
            if (argument.kind == Argument::Kind::Input) {
                argument.kind = inputs[argument.index].kind;
                argument.index = inputs[argument.index].index;
            } else if (argument.kind == Argument::Kind::Output) {
                argument.index += joined.outputs.size();
            } else if (argument.kind == Argument::Kind::Status) {
                argument.index += joined.failures.size();
            }
        }
        joined.kernels.push_back(std::move(kernel));
    }
    joined.name += ">" + job.name.substr(std::string_view("Cl").size());
    std::ranges::move(job.outputs, std::back_inserter(joined.outputs));
    std::ranges::move(job.failures, std::back_inserter(joined.failures));
    std::ranges::move(job.stored, std::back_inserter(joined.stored));
}

} // namespace

TensorId SourceOf(const ViewSources& views, TensorId tensor) {
    const auto view = views.find(tensor);
    return view == views.end() ? tensor : view->second;
}

Job Concatenate(std::span<Job> jobs, const ViewSources& views) {
    Job joined = std::move(jobs[0]);
    for (Job& job : jobs.subspan(1)) {
        Append(joined, job, views);
    }
    return joined;
}

size_t CountChainedJobs(const Gpu& gpu, std::span<const Job> jobs) {
    size_t guests = 0;
    size_t arguments = 0;
    for (size_t index = 0; gpu.RunsChains() && index < jobs.size(); ++index) {
        for (const KernelText& kernel : jobs[index].kernels) {
            const bool isGuest = kernel.workSizes.asGuest && guests < kMostGuests;
            const bool isHost = kernel.workSizes.asHost && jobs[index].kernels.size() == 1 && guests > 0;
            arguments += kernel.arguments.size() + kernel.numbers.size() / kNumbersInParameter + 1;
            if (!(isGuest || isHost) || !(HasFreeSizes(kernel) || IsSmall(gpu, kernel)) ||
                arguments > gpu.mostBuffers) {
                return 1;
            }
            if (isHost) {
                return index + 1;
            }
            ++guests;
        }
    }
    return 1;
}

Job JoinLaunches(const Gpu& gpu, std::span<Job> jobs, const ViewSources& views) {
    Job joined = Concatenate(jobs, views);
    if (jobs.size() == 1) {
        return joined;
    }

    // With free sizes the guests are built alone too, for the plans in which any kernel is large.
    std::vector<KernelText>& kernels = joined.kernels;
    const bool sharesLaunch =
        std::ranges::all_of(kernels, [&](const KernelText& kernel) { return IsSmall(gpu, kernel); });
    KernelText chain = ChainOf(kernels, !sharesLaunch);
    kernels.resize(std::ranges::any_of(kernels, HasFreeSizes) ? kernels.size() - 1 : 0);
    if (sharesLaunch) {
        for (KernelText& guest : kernels) {
            guest.workSizes.countGroups = [](const WorkSize& /*size*/) { return size_t{0}; };
        }
    }
    kernels.push_back(std::move(chain));
    return joined;
}

} // namespace tenon::opencl
