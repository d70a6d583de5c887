#include "cl/codegen/Chain.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tenon::opencl {
namespace {

std::string Redefinition(std::string_view macro, std::string_view text) {
    return fmt::format("#undef {0}\n#define {0} {1}\n", macro, text);
}

/// For the roles LONE, GUEST and HOST of kernels/Chain.cl.
std::string RoleText(const std::string& role) {
    return Redefinition("KERNEL", role + "_KERNEL") + Redefinition("GROUP_ID", role + "_GROUP_ID") +
           Redefinition("RUN_GUESTS", role == "HOST" ? "HOST_RUN_GUESTS" : "") +
           Redefinition("AWAIT_GUESTS", role == "HOST" ? "HOST_AWAIT_GUESTS" : "");
}

std::string GuestName(size_t guest) { return fmt::format("JOIN(LAUNCH_NAME, _guest{})", guest); }

std::string GuestText(const KernelText& guest, size_t number) {
    std::string before = Redefinition("NAME", GuestName(number));
    std::string after;
    for (const auto& [macro, value] : guest.workSizes.asGuest.value().macros) {
        before += fmt::format("#define {} {}\n", macro, value);
        after += fmt::format("#undef {}\n", macro);
    }
    return fmt::format("{}{}\n{}\n{}{}", before, guest.definitions, guest.body, guest.undefinitions, after);
}

/// The arguments are the counters, the guests' and the host's. The numbers are the host's, the guests', and their
/// counts of work-items.
class ChainWriter {
public:
    ChainWriter(std::span<const KernelText> guests, const KernelText& host) : guests_(guests), host_(host) {
        for (const KernelText& guest : guests) {
            firstOfHost_ += guest.arguments.size();
        }
        chain_.arguments = {{.kind = Argument::Kind::Counters}};
        chain_.packings = host.packings;
        chain_.numbers = host.numbers;
        chain_.definitions = RoleText("GUEST");
    }

    KernelText Write(bool skipsGuests) && {
        std::vector<size_t> items(kMostGuests);
        for (size_t number = 0; number < guests_.size(); ++number) {
            AddGuest(guests_[number], number);
            items[number] = skipsGuests ? 0 : guests_[number].workSizes.asGuest.value().items;
        }
        for (Argument argument : host_.arguments) {
            if (argument.fallback) {
                *argument.fallback += firstOfHost_;
            }
            chain_.arguments.push_back(std::move(argument));
        }
        for (const size_t count : items) {
            chain_.numbers.push_back(static_cast<uint32_t>(count));
        }
        chain_.definitions += fmt::format(
            "{}{}#define GUEST_BUFFERS {}\n#define GUEST_NUMBERS {}uint4 guestItems\n#define EACH_GUEST{}\n{}",
            RoleText("HOST"), Redefinition("NAME", "LAUNCH_NAME"), fmt::join(buffers_, ", "), numbers_, calls_,
            host_.definitions);
        chain_.body = host_.body;
        chain_.undefinitions =
            host_.undefinitions + "#undef GUEST_BUFFERS\n#undef GUEST_NUMBERS\n#undef EACH_GUEST\n" + RoleText("LONE");
        chain_.workSizes = WorkSizesWith(std::move(items));
        chain_.shape = host_.shape;
        return std::move(chain_);
    }

private:
    void AddGuest(const KernelText& guest, size_t number) {
        chain_.definitions += GuestText(guest, number);
        const size_t first = chain_.arguments.size();
        std::string passed;
        for (const Argument& argument : guest.arguments) {
            passed += AddArgument(argument, first);
        }
        for (size_t place = 0; place < guest.numbers.size(); place += kNumbersInParameter) {
            const std::string name = fmt::format("guestNumbers{}", chain_.numbers.size() + place);
            numbers_ += fmt::format("uint4 {}, ", name);
            passed += name + ", ";
        }
        calls_ += fmt::format(" RUN_GUEST(guestItems.s{}, {}({}HOST_GROUP_ID SIZE_ARGUMENTS))", number,
                              GuestName(number), passed);
        std::ranges::copy(guest.numbers, std::back_inserter(chain_.numbers));
        for (const auto& packing : guest.packings) {
            chain_.packings.emplace_back([packing, size = guest.workSizes.asGuest.value().macros](
                                             const WorkSize& /*ofHost*/) { return packing(size); });
        }
    }

    /// Returns what the guest is passed for it. `first` is the place of the guest's first argument.
    std::string AddArgument(Argument argument, size_t first) {
        const std::string name = fmt::format("guest{}", chain_.arguments.size());
        std::string buffer = name;
        if (argument.kind == Argument::Kind::Packed) {
            argument.index += chain_.packings.size();
        }

        // Most are in a buffer that the launch names for the host anyway.
        const auto alike = argument.kind == Argument::Kind::Packed
                               ? std::ranges::find(host_.arguments, argument.kind, &Argument::kind)
                               : host_.arguments.begin();
        if (argument.fallback) {
            *argument.fallback += first;
        } else if (alike != host_.arguments.end()) {
            argument.fallback = firstOfHost_ + static_cast<size_t>(alike - host_.arguments.begin());
            buffer = fmt::format("{0} != 0 ? {0} : (global void*){1}", name, alike->name);
        }
        chain_.arguments.push_back(std::move(argument));
        buffers_.push_back(fmt::format("global void* {0}, ulong {0}At", name));
        return fmt::format("{}, {}At, ", buffer, name);
    }

    WorkSizes WorkSizesWith(std::vector<size_t> items) const {
        size_t mostFixedItems = 0;
        for (const KernelText& guest : guests_) {
            if (guest.numbers.empty()) {
                mostFixedItems = std::max(mostFixedItems, guest.workSizes.asGuest.value().items);
            }
        }
        const auto countGroups = [ofHost = host_.workSizes.countGroups,
                                  items = std::move(items)](const WorkSize& size) {
            size_t groups = ofHost(size);
            for (const size_t count : items) {
                groups += DivideUp(count, GroupSizeOf(size));
            }
            return groups;
        };
        const AsHost& host = host_.workSizes.asHost.value();
        WorkSizes sizes{.list = std::bind_front(host.list, mostFixedItems), .countGroups = countGroups};
        if (host.estimate) {
            sizes.estimate = std::bind_front(host.estimate, mostFixedItems);
        }
        return sizes;
    }

    std::span<const KernelText> guests_;
    const KernelText& host_;
    size_t firstOfHost_ = 1; // among the arguments
    KernelText chain_;

    // The texts of GUEST_BUFFERS, GUEST_NUMBERS and EACH_GUEST.
    std::vector<std::string> buffers_;
    std::string numbers_;
    std::string calls_;
};

} // namespace

KernelText ChainOf(std::span<const KernelText> kernels, bool skipsGuests) {
    return ChainWriter(kernels.first(kernels.size() - 1), kernels.back()).Write(skipsGuests);
}

} // namespace tenon::opencl
