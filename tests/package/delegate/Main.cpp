// Uses the delegate as a C++ program does, after declarations like those of TFLite's headers.

extern "C" {
typedef struct TfLiteDelegate {
    void* data_;
} TfLiteDelegate;
typedef struct TfLiteContext {
    int unused;
} TfLiteContext;
typedef enum TfLiteStatus { kTfLiteOk } TfLiteStatus;
}
namespace tflite {
class Model {};
} // namespace tflite

#include <armnn_delegate.hpp>

#include <iostream>
#include <memory>

int main() {
    const char* keys[] = {"backends", "enable-external-profiling"};
    const char* values[] = {"CpuRef, CpuAcc", "true"};
    const armnnDelegate::DelegateOptions options(keys, values, 1, nullptr);
    const std::unique_ptr<TfLiteDelegate, decltype(&armnnDelegate::TfLiteArmnnDelegateDelete)> delegate(
        armnnDelegate::TfLiteArmnnDelegateCreate(options), armnnDelegate::TfLiteArmnnDelegateDelete);
    std::cout << options.GetBackends()[1] << (delegate->data_ != nullptr) << '\n';

    armnnDelegate::DelegateOptions refused = armnnDelegate::TfLiteArmnnDelegateOptionsDefault();
    refused.SetOptimizerOptions(armnn::OptimizerOptionsOpaque(false, false, true));
    try {
        armnnDelegate::TfLiteArmnnDelegateCreate(refused);
    } catch (const armnn::InvalidArgumentException& error) {
        std::cout << error.what() << '\n';
    }
}
