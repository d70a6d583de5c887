#pragma once

// Everything that an Arm NN application needs, but for the parsers.

#include "BackendHelper.hpp"
#include "BackendId.hpp"
#include "BackendOptions.hpp"
#include "Descriptors.hpp"
#include "Exceptions.hpp"
#include "INetwork.hpp"
#include "IProfiler.hpp"
#include "IRuntime.hpp"
#include "LstmParams.hpp"
#include "MemorySources.hpp"
#include "Optional.hpp"
#include "QuantizedLstmParams.hpp"
#include "Tensor.hpp"
#include "Types.hpp"
#include "TypesUtils.hpp"
#include "Utils.hpp"
#include "Version.hpp"
