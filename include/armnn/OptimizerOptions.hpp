#pragma once

#include "BackendOptions.hpp"
#include "Types.hpp"

#include <string>
#include <utility>

namespace armnn {

/// What Optimize can be asked for.
struct TENON_API OptimizerOptions {
    OptimizerOptions() = default;

    OptimizerOptions(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16, bool importEnabled,
                     ModelOptions modelOptions = {}, bool exportEnabled = false, bool debugToFile = false)
        : OptimizerOptions(reduceFp32ToFp16, debug, reduceFp32ToBf16, ShapeInferenceMethod::ValidateOnly, importEnabled,
                           std::move(modelOptions), exportEnabled, debugToFile) {}

    OptimizerOptions(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16 = false,
                     ShapeInferenceMethod method = ShapeInferenceMethod::ValidateOnly, bool importEnabled = false,
                     ModelOptions modelOptions = {}, bool exportEnabled = false, bool debugToFile = false,
                     bool allowExpandedDims = false)
        : m_ReduceFp32ToFp16(reduceFp32ToFp16),
          m_Debug(debug),
          m_DebugToFile(debugToFile),
          m_ReduceFp32ToBf16(reduceFp32ToBf16),
          m_shapeInferenceMethod(method),
          m_ImportEnabled(importEnabled),
          m_ModelOptions(std::move(modelOptions)),
          m_ExportEnabled(exportEnabled),
          m_AllowExpandedDims(allowExpandedDims) {}

    std::string ToString() const;

    bool m_ReduceFp32ToFp16 = false; ///< lets a backend compute in fp16; CpuRef and CpuAcc keep fp32
    bool m_Debug = false;            ///< each layer's outputs go to the debug callback, or else to standard output
    bool m_DebugToFile = false;      ///< refused
    bool m_ReduceFp32ToBf16 = false; ///< refused
    ShapeInferenceMethod m_shapeInferenceMethod = ShapeInferenceMethod::ValidateOnly;
    bool m_ImportEnabled = false; ///< not needed: inputs are read where they are
    ModelOptions m_ModelOptions;
    bool m_ProfilingEnabled = false;  ///< the network's profiler starts enabled
    bool m_ExportEnabled = false;     ///< not needed: outputs are written where they are
    bool m_AllowExpandedDims = false; ///< a declared shape may differ from the inferred one in dimensions of size 1
};

/// OptimizerOptions behind accessors.
class TENON_API OptimizerOptionsOpaque {
public:
    OptimizerOptionsOpaque() = default;
    OptimizerOptionsOpaque(OptimizerOptions options) : m_Options(std::move(options)) {}

    OptimizerOptionsOpaque(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16, bool importEnabled,
                           ModelOptions modelOptions = {}, bool exportEnabled = false, bool debugToFile = false)
        : m_Options(reduceFp32ToFp16, debug, reduceFp32ToBf16, importEnabled, std::move(modelOptions), exportEnabled,
                    debugToFile) {}

    OptimizerOptionsOpaque(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16 = false,
                           ShapeInferenceMethod method = ShapeInferenceMethod::ValidateOnly, bool importEnabled = false,
                           ModelOptions modelOptions = {}, bool exportEnabled = false, bool debugToFile = false,
                           bool allowExpandedDims = false)
        : m_Options(reduceFp32ToFp16, debug, reduceFp32ToBf16, method, importEnabled, std::move(modelOptions),
                    exportEnabled, debugToFile, allowExpandedDims) {}

    bool GetImportEnabled() const { return m_Options.m_ImportEnabled; }
    bool GetExportEnabled() const { return m_Options.m_ExportEnabled; }
    bool GetProfilingEnabled() const { return m_Options.m_ProfilingEnabled; }
    bool GetDebugEnabled() const { return m_Options.m_Debug; }
    bool GetDebugToFileEnabled() const { return m_Options.m_DebugToFile; }
    bool GetReduceFp32ToFp16() const { return m_Options.m_ReduceFp32ToFp16; }
    bool GetReduceFp32ToBf16() const { return m_Options.m_ReduceFp32ToBf16; }
    bool GetAllowExpandedDims() const { return m_Options.m_AllowExpandedDims; }
    ShapeInferenceMethod GetShapeInferenceMethod() const { return m_Options.m_shapeInferenceMethod; }
    ModelOptions GetModelOptions() const { return m_Options.m_ModelOptions; }

    void SetImportEnabled(bool enabled) { m_Options.m_ImportEnabled = enabled; }
    void SetExportEnabled(bool enabled) { m_Options.m_ExportEnabled = enabled; }
    void SetProfilingEnabled(bool enabled) { m_Options.m_ProfilingEnabled = enabled; }
    void SetDebugEnabled(bool enabled) { m_Options.m_Debug = enabled; }
    void SetDebugToFileEnabled(bool enabled) { m_Options.m_DebugToFile = enabled; }
    void SetReduceFp32ToFp16(bool enabled) { m_Options.m_ReduceFp32ToFp16 = enabled; }
    void SetAllowExpandedDims(bool allowed) { m_Options.m_AllowExpandedDims = allowed; }
    void SetShapeInferenceMethod(ShapeInferenceMethod method) { m_Options.m_shapeInferenceMethod = method; }
    void AddModelOption(BackendOptions options) { m_Options.m_ModelOptions.push_back(std::move(options)); }

    std::string ToString() const { return m_Options.ToString(); }

private:
    OptimizerOptions m_Options;
};

} // namespace armnn
