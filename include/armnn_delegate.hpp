#pragma once

#include "DelegateOptions.hpp"

/// TFLite's own headers define it.
struct TfLiteDelegate;

/// Tenon as a delegate for TFLite and LiteRT, in libarmnnDelegate.so. docs/delegate.md says what it claims.
namespace armnnDelegate {

/// CpuAcc, and then CpuRef.
TENON_API DelegateOptions TfLiteArmnnDelegateOptionsDefault();

/// A delegate for Interpreter::ModifyGraphWithDelegate. Any number of interpreters and threads may share it. Throws
/// armnn::InvalidArgumentException for an option that is refused, or if none of the backends is available.
TENON_API TfLiteDelegate* TfLiteArmnnDelegateCreate(DelegateOptions options);

/// Call it once its interpreters have gone. It also takes null.
TENON_API void TfLiteArmnnDelegateDelete(TfLiteDelegate* delegate);

} // namespace armnnDelegate
