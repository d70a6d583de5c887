# Arm NN's headers that Tenon lacks. With Arm NN installed too, a program would get them from there and mix two libraries'
# types. So each has a header here that stops the build, and says what to use.

set(TENON_ABSENT_HEADERS ${PROJECT_BINARY_DIR}/absent-headers CACHE INTERNAL "")

function(tenon_lack_headers advice)
    foreach(name ${ARGN})
        file(CONFIGURE OUTPUT ${TENON_ABSENT_HEADERS}/${name}.hpp
            CONTENT "#error \"Tenon has no ${name}.hpp: ${advice}\"\n")
    endforeach()
endfunction()

tenon_lack_headers("backends are written with tenon/backend/Plugin.hpp"
    armnn/ILayerSupport armnn/backends/CpuTensorHandleFwd armnn/backends/DynamicBackend armnn/backends/IBackendContext
    armnn/backends/IBackendInternal armnn/backends/ILayerSupport armnn/backends/IMemoryManager
    armnn/backends/ITensorHandleFactory armnn/backends/IWorkload armnn/backends/MemCopyWorkload
    armnn/backends/OptimizationViews armnn/backends/SubgraphView armnn/backends/Workload armnn/backends/WorkloadData
    armnn/backends/WorkloadFactory armnn/backends/WorkloadInfo armnn/utility/TransformIterator)
tenon_lack_headers("use armnn/IStrategy.hpp" armnn/ILayerVisitor armnn/LayerVisitorBase)
tenon_lack_headers("use armnn/BackendHelper.hpp" armnn/LayerSupport)
tenon_lack_headers("use armnn/IProfiler.hpp"
    armnn/backends/profiling/IBackendProfiling armnn/backends/profiling/IBackendProfilingContext
    armnn/profiling/ArmNNProfiling armnn/profiling/ILocalPacketHandler armnn/profiling/IProfilingGuidGenerator
    armnn/profiling/ISendTimelinePacket)
tenon_lack_headers("convert the model to TFLite or ONNX"
    armnnCaffeParser/ICaffeParser armnnQuantizer/INetworkQuantizer armnnTfParser/ITfParser)
