// Makes a delegate as a C++ program does, and offers it to Python's LiteRT, which has no C++ API. Its debug callback
// prints each layer's first value.

#include <armnn/backends/ITensorHandle.hpp>
#include <armnn_delegate.hpp>

#include <iostream>

extern "C" {

TENON_API TfLiteDelegate* tflite_plugin_create_delegate(char** /*keys*/, char** /*values*/, size_t /*count*/,
                                                        void (* /*reportError*/)(const char*)) {
    armnn::OptimizerOptionsOpaque optimizer;
    optimizer.SetDebugEnabled(true);
    optimizer.AddModelOption({"CpuAcc", {{"NumberOfThreads", 1U}}});
    optimizer.AddModelOption({"ShapeInferenceMethod", {{"InferAndValidate", true}}});
    const armnn::DebugCallbackFunction callback = [](armnn::LayerGuid /*layer*/, unsigned int /*slot*/,
                                                     armnn::ITensorHandle* tensor) {
        std::cout << *tensor->GetConstTensor<float>() << '\n' << std::flush;
    };
    armnnDelegate::DelegateOptions options(armnn::Compute::CpuAcc, optimizer, armnn::EmptyOptional(), callback);
    options.DisableTfLiteRuntimeFallback(true);
    return armnnDelegate::TfLiteArmnnDelegateCreate(options);
}

TENON_API void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
    armnnDelegate::TfLiteArmnnDelegateDelete(delegate);
}
}
