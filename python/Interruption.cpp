#include "Interruption.hpp"

#include <pthread.h>

#include <algorithm>
#include <ctime>

namespace tenon::python {
namespace {

namespace nb = nanobind;

/// The method `get` of a context variable with a tuple of CancelTokens. It lasts as long as the process.
PyObject* getActiveTokens = nullptr;

/// The only one on which Python runs signal handlers.
unsigned long mainThread = 0;

nb::tuple ActiveTokens() {
    PyObject* tokens = PyObject_CallNoArgs(getActiveTokens);
    if (tokens == nullptr) {
        throw nb::python_error();
    }
    return nb::steal<nb::tuple>(tokens);
}

/// Right to a few milliseconds, and several times as quick to read as the steady clock.
std::chrono::nanoseconds RoughTime() {
    timespec now{};
    static_cast<void>(clock_gettime(CLOCK_MONOTONIC_COARSE, &now)); // it fails only for a clock that Linux lacks
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

} // namespace

StopWatcher::StopWatcher() : tokens_(ActiveTokens()), getsSignals_(PyThread_get_thread_ident() == mainThread) {
    for (const nb::handle token : tokens_) {
        addresses_.push_back(nb::cast<const CancelToken*>(token));
    }
}

bool StopWatcher::ShouldStop() {
    // Getting the GIL from a busy thread takes 5 ms, so that is done seldom.
    constexpr std::chrono::milliseconds kBetweenLooks{200};
    if (hasHandlerRaised_ || std::ranges::any_of(addresses_, &CancelToken::ShouldStop)) {
        return true;
    }
    if (!getsSignals_) {
        return false;
    }
    const std::chrono::nanoseconds now = RoughTime();
    if (!nextLookAtSignals_) {
        nextLookAtSignals_ = now + kBetweenLooks;
    } else if (now >= *nextLookAtSignals_) {
        nextLookAtSignals_ = now + kBetweenLooks;
        const nb::gil_scoped_acquire acquire;
        hasHandlerRaised_ = PyErr_CheckSignals() != 0;
    }
    return hasHandlerRaised_;
}

void StopWatcher::ThrowReason() const {
    if (hasHandlerRaised_) {
        throw nb::python_error();
    }
    std::ranges::for_each(addresses_, &CancelToken::Check);
}

void DefineInterruption(nb::module_& module) {
    mainThread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
    pthread_atfork(nullptr, nullptr, [] { mainThread = PyThread_get_thread_ident(); });

    // By way of Python, since context variables are not in the stable ABI.
    const nb::object activeTokens =
        nb::module_::import_("contextvars").attr("ContextVar")("tenon.active_tokens", nb::arg("default") = nb::tuple());
    getActiveTokens = nb::getattr(activeTokens, "get").release().ptr();
    module.attr("active_tokens") = activeTokens;

    nb::class_<CancelToken>(module, "CancelToken")
        .def("__init__", [](CancelToken* token,
                            double seconds) { new (token) CancelToken(std::chrono::duration<double>(seconds)); })
        .def("cancel", &CancelToken::Cancel)
        .def("should_stop", &CancelToken::ShouldStop);

    // The translator that is registered last is asked first.
    const nb::exception<CancelledException> cancelled(module, "CancelledError", PyExc_RuntimeError);
    nb::register_exception_translator([](const std::exception_ptr& failure, void* /*payload*/) {
        try {
            std::rethrow_exception(failure);
        } catch (const DeadlineException&) {
            PyErr_SetString(PyExc_TimeoutError, "the timeout of a tenon.Cancellation has passed");
        }
    });
}

} // namespace tenon::python
