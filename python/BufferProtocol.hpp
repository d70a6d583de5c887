#pragma once

#include <nanobind/nanobind.h>

// The buffer protocol joined the stable ABI in Python 3.11, unchanged. A wheel for 3.10 and newer has to declare it
// itself.
#if defined(Py_LIMITED_API) && Py_LIMITED_API < 0x030B0000
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

struct Py_buffer {
    void* buf;
    PyObject* obj;
    Py_ssize_t len;
    Py_ssize_t itemsize;
    int readonly;
    int ndim;
    char* format;
    Py_ssize_t* shape;
    Py_ssize_t* strides;
    Py_ssize_t* suboffsets;
    void* internal;
};

constexpr int PyBUF_SIMPLE = 0;
constexpr int PyBUF_WRITABLE = 1;

PyAPI_FUNC(int) PyObject_GetBuffer(PyObject* exporter, Py_buffer* view, int flags);
PyAPI_FUNC(void) PyBuffer_Release(Py_buffer* view);
}
// NOLINTEND(readability-identifier-naming)
#endif
