#pragma once

#include <DelegateOptions.hpp>
#include <tenon/Model.hpp>

namespace tenon::delegate {

/// A delegate's options, checked and in Tenon's terms. Their lists have only backends that are available.
struct Settings {
    /// Throws InvalidArgumentException for an option that is refused, or if no backend is available.
    explicit Settings(armnnDelegate::DelegateOptions options);

    /// Whether a model that is loaded with `claiming` differs from one with `running`.
    bool PrefersReference() const;

    armnnDelegate::DelegateOptions given;

    /// Decides which nodes are claimed. It lacks CpuRef, which is slower than the host, unless that is all of the list.
    ModelOptions claiming;

    /// Runs them, with the whole list. The host can't take a node back when a backend refuses its new shapes.
    ModelOptions running;
};

} // namespace tenon::delegate
