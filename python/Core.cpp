#include "BufferProtocol.hpp"
#include "Interruption.hpp"
#include "OutputMemory.hpp"

#include <tenon/Model.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

// tenon._core: models that run on buffers. Arrays and their conversion are the Python side's job.
namespace tenon::python {
namespace {

namespace nb = nanobind;

/// Names come from model files, and need not be valid UTF-8.
nb::object Text(std::string_view text) {
    return nb::steal(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

std::string Bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Holds a contiguous array's memory.
class View {
public:
    View() = default;
    View(const View&) = delete;
    View& operator=(const View&) = delete;
    ~View() { PyBuffer_Release(&buffer_); }

    void* Open(nb::handle array, size_t bytes, bool isWritten) {
        if (PyObject_GetBuffer(array.ptr(), &buffer_, isWritten ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0) {
            throw nb::python_error();
        }
        if (static_cast<size_t>(buffer_.len) != bytes) {
            throw nb::value_error("an array has the wrong size");
        }
        return buffer_.buf;
    }

private:
    Py_buffer buffer_{};
};

struct Buffers {
    Buffers(const nb::list& arrays, const std::vector<Port>& ports, bool areWritten)
        : views(ports.size()), list(ports.size()) {
        if (arrays.size() != ports.size()) {
            throw nb::value_error("there must be an array for each port");
        }
        for (size_t index = 0; index < ports.size(); ++index) {
            list[index].address = views[index].Open(arrays[index], ports[index].info.GetNumBytes(), areWritten);
        }
    }

    std::vector<View> views;
    std::vector<PortBuffer> list;
};

/// `runner` is the model or a session of it.
template <typename Runner>
void RunOn(Runner& runner, const Model& model, const nb::list& inputs, const nb::list& outputs) {
    const Buffers given(inputs, model.Inputs(), false);
    const Buffers taken(outputs, model.Outputs(), true);
    Interruptibly([&] { runner.Run(Span<const PortBuffer>(given.list), Span<const PortBuffer>(taken.list)); });
}

/// A copy of an array that has a port's type.
Array ArrayFor(const Port& port, nb::handle array, const Dims& shape) {
    TensorInfo info = port.info;
    info.SetShape(ShapeOf(shape));
    View view;
    return Array::FromBytes(info, view.Open(array, info.GetNumBytes(), false), info.GetNumBytes());
}

/// With the ports that are not tied.
nb::list RunTied(Session& session, const nb::list& inputs, const std::vector<Dims>& shapes, OutputMemory& memory) {
    std::vector<Array> arrays;
    for (const Port& port : session.Inputs()) {
        arrays.push_back(ArrayFor(port, inputs[arrays.size()], shapes.at(arrays.size())));
    }
    return memory.Filled(session.Outputs().size(),
                         [&](std::vector<Array>& outputs) { Interruptibly([&] { session.Run(arrays, outputs); }); });
}

/// Its bytes and its shape.
nb::object Tied(const Session& session, const std::string& name) {
    const auto fill = [&](std::vector<Array>& arrays) {
        arrays[0] = Interruptibly([&] { return session.Tied(name); });
    };
    return OutputMemory().Filled(1, fill)[0];
}

void SetTied(Session& session, const Model& model, size_t input, nb::handle values, const Dims& shape) {
    const Port& port = model.Inputs().at(input);
    const Array array = ArrayFor(port, values, shape);
    Interruptibly([&] { session.SetTied(port.name, array); });
}

/// The same as RunOn where only the run knows the outputs' shapes. It gives each output's bytes and shape.
template <typename Runner>
nb::list RunSized(Runner& runner, const Model& model, const nb::list& inputs, OutputMemory& memory) {
    const Buffers given(inputs, model.Inputs(), false);
    return memory.Filled(model.Outputs().size(), [&](std::vector<Array>& arrays) {
        Interruptibly([&] { runner.Run(Span<const PortBuffer>(given.list), arrays); });
    });
}

using OptionValue = std::variant<bool, int, float, std::string>;
using OptionGroups = std::map<std::string, std::map<std::string, OptionValue>>;

ModelOptions OptionsOf(std::vector<std::string> backends, unsigned int threads, const std::vector<nb::bytes>& paths,
                       const OptionGroups& groups, bool fusion, int precision, std::string signature,
                       std::vector<std::string> outputs, std::map<std::string, std::string> layerBackends) {
    ModelOptions options;
    options.backends = std::move(backends);
    options.threads = threads;
    options.fusion = fusion;
    options.signature = std::move(signature);
    options.outputs = std::move(outputs);
    options.layerBackends = std::move(layerBackends);
    options.wording = Wording::Python;
    options.keepsContent = true; // for a pickle, and for a child process that can't use its parent's device
    options.precision = static_cast<Precision>(precision);
    std::ranges::transform(paths, std::back_inserter(options.backendPaths), Bytes);
    for (const auto& [backend, values] : groups) {
        armnn::BackendOptions& group = options.backendOptions.emplace_back(backend);
        for (const auto& entry : values) {
            std::visit([&](const auto& value) { group.AddOption({entry.first, value}); }, entry.second);
        }
    }
    return options;
}

nb::list Texts(const std::vector<std::string>& texts) {
    nb::list list;
    for (const std::string& text : texts) {
        list.append(Text(text));
    }
    return list;
}

nb::list Describe(const std::vector<Port>& ports) {
    nb::list list;
    for (const Port& port : ports) {
        const TensorInfo& info = port.info;
        list.append(
            nb::make_tuple(Text(port.name), Text(port.alias), DimsOf(info),
                           nb::make_tuple(port.freeAxes, Texts(port.sizeNames), port.takesAnyBatch, port.isSizedByRun),
                           armnn::GetDataTypeName(info.GetDataType()),
                           info.IsQuantized() ? info.GetQuantizationScale() : 0, info.GetQuantizationOffset()));
    }
    return list;
}

nb::list Describe(const std::vector<PortMetadata>& ports) {
    nb::list list;
    for (const PortMetadata& port : ports) {
        list.append(nb::make_tuple(Text(port.name), Text(port.description), NameOf(port.content), port.mean,
                                   port.deviation, Texts(port.labels), Texts(port.valueLabels)));
    }
    return list;
}

nb::tuple Describe(const ModelMetadata& metadata) {
    nb::dict entries;
    for (const auto& [key, text] : metadata.entries) {
        entries[Text(key)] = Text(text);
    }
    return nb::make_tuple(entries, Describe(metadata.inputs), Describe(metadata.outputs));
}

nb::list Placement(const Model& model) {
    nb::list list;
    for (const LayerReport& layer : model.Report().layers) {
        nb::dict refusals;
        for (const Refusal& refusal : layer.refusals) {
            refusals[Text(refusal.backend)] = Text(refusal.reason);
        }
        list.append(nb::make_tuple(Text(layer.name), Text(layer.operation), Text(layer.backend), Text(layer.workload),
                                   refusals));
    }
    return list;
}

/// Each step's workload, backend, layers and seconds in each run.
nb::list Profile(const Model& model, const nb::list& inputs, size_t runs) {
    const NetworkReport& report = model.Report();
    const Buffers given(inputs, report.inputs, false);
    std::vector<std::vector<double>> times(report.steps.size());
    Interruptibly([&] {
        std::vector<Array> arrays;
        for (size_t index = 0; const Port& port : report.inputs) {
            arrays.push_back(Array::FromBytes(port.info, given.list[index++].address, port.info.GetNumBytes()));
        }
        const Observer observer{[&](const Event& event) {
                                    if (event.part.empty()) {
                                        times[event.step].push_back(
                                            std::chrono::duration<double>(event.duration).count());
                                    }
                                },
                                nullptr};
        std::vector<Array> outputs = model.Run(arrays);
        for (size_t run = 0; run < runs; ++run) {
            model.Run(arrays, outputs, &observer);
        }
    });
    nb::list list;
    for (size_t index = 0; const StepReport& step : report.steps) {
        list.append(nb::make_tuple(Text(step.workload), Text(step.backend), step.layers, times[index++]));
    }
    return list;
}

std::vector<Dims> OutputShapes(const Model& model) {
    std::vector<Dims> shapes;
    for (const Port& port : model.Outputs()) {
        shapes.push_back(DimsOf(port.info));
    }
    return shapes;
}

std::vector<size_t> OutputBytes(const Model& model) {
    std::vector<size_t> sizes;
    for (const Port& port : model.Outputs()) {
        sizes.push_back(port.info.GetNumBytes());
    }
    return sizes;
}

ModelOptions WithShapes(ModelOptions options, const InputShapes& shapes) {
    options.shapes = shapes;
    return options;
}

Model FromFile(const nb::bytes& path, const ModelOptions& options, const InputShapes& shapes) {
    const std::string file = Bytes(path);
    return Interruptibly([&] { return Model(file, WithShapes(options, shapes)); });
}

Model FromBytes(const nb::bytes& content, const ModelOptions& options, const InputShapes& shapes) {
    const std::string_view bytes(content.c_str(), content.size());
    return Interruptibly([&] { return Model::FromBytes(bytes.data(), bytes.size(), WithShapes(options, shapes)); });
}

Model ForInputs(const Model& model, const std::vector<Dims>& shapes) {
    return Interruptibly([&] { return model.ForInputs(shapes); });
}

nb::bytes ToBytes(const Model& model) {
    const std::string content = Interruptibly([&] { return model.ToBytes(); });
    return nb::bytes(content.data(), content.size());
}

void RaiseInPython(const std::exception_ptr& failure, void* /*payload*/) {
    const auto raise = [](PyObject* type, const std::exception& error) {
        PyErr_SetObject(type, Text(error.what()).ptr());
    };
    try {
        std::rethrow_exception(failure);
    } catch (const armnn::FileNotFoundException& error) {
        raise(PyExc_FileNotFoundError, error);
    } catch (const tenon::MemoryLimitException& error) {
        raise(PyExc_MemoryError, error);
    } catch (const armnn::RuntimeException& error) {
        raise(PyExc_RuntimeError, error);
    } catch (const armnn::BackendUnavailableException& error) {
        raise(PyExc_RuntimeError, error);
    } catch (const armnn::Exception& error) {
        raise(PyExc_ValueError, error);
    }
}

void Define(nb::module_& module) {
    nb::set_leak_warnings(false); // a forked process keeps its parent's models
    nb::register_exception_translator(RaiseInPython);
    DefineInterruption(module);
    module.attr("version") = Version();

    nb::class_<ModelOptions>(module, "Options").def(nb::new_(&OptionsOf));
    nb::class_<OutputMemory>(module, "OutputMemory")
        .def(nb::init<>())
        .def_ro_static("least_bytes", &OutputMemory::kLeastBytes)
        .def("take", &OutputMemory::Take);
    nb::class_<Model>(module, "Model")
        .def(nb::new_(&FromFile))
        .def_static("from_bytes", FromBytes)
        .def("to_bytes", ToBytes)
        .def("for_inputs", ForInputs)
        .def("output_shapes", OutputShapes)
        .def("output_bytes", OutputBytes)
        .def("inputs", [](const Model& model) { return Describe(model.Inputs()); })
        .def("outputs", [](const Model& model) { return Describe(model.Outputs()); })
        .def("metadata", [](const Model& model) { return Describe(model.Metadata()); })
        .def("signatures", [](const Model& model) { return Texts(model.Signatures()); })
        .def("signature", [](const Model& model) { return Text(model.Signature()); })
        .def("placement", Placement)
        .def("run_sized", [](const Model& model, const nb::list& in,
                             OutputMemory& memory) { return RunSized(model, model, in, memory); })
        .def("profile", Profile)
        .def("run", [](const Model& model, const nb::list& in, const nb::list& out) { RunOn(model, model, in, out); });
    nb::class_<Session>(module, "Session")
        .def(nb::init<Model>())
        .def(nb::init<Model, Ties>())
        .def("inputs", [](const Session& session) { return Describe(session.Inputs()); })
        .def("outputs", [](const Session& session) { return Describe(session.Outputs()); })
        .def("run_tied", RunTied)
        .def("tied", Tied)
        .def("set_tied", SetTied)
        .def("reset", [](Session& session) { Interruptibly([&] { session.Reset(); }); })
        .def("run_sized",
             [](const Session& session, const Model& model, const nb::list& in, OutputMemory& memory) {
                 Session resized = session.For(model);
                 return RunSized(resized, model, in, memory);
             })
        .def("run", [](const Session& session, const Model& model, const nb::list& in, const nb::list& out) {
            Session resized = session.For(model);
            RunOn(resized, model, in, out);
        });

    module.def("backends", [](const ModelOptions& options) {
        nb::list list;
        for (const BackendStatus& backend : ListBackends(options)) {
            list.append(nb::make_tuple(Text(backend.id), backend.available, Text(backend.description)));
        }
        return list;
    });
}

} // namespace
} // namespace tenon::python

NB_MODULE(_core, module) { tenon::python::Define(module); } // NOLINT: nanobind's macro
