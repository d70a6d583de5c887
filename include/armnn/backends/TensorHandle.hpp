#pragma once

#include "ITensorHandle.hpp"

#include <armnn/TypesUtils.hpp>
#include <armnn/utility/Assert.hpp>
#include <armnnUtils/CompatibleTypes.hpp>

#include <algorithm>

namespace armnn {

using ConstTensorHandle = ITensorHandle;

} // namespace armnn
