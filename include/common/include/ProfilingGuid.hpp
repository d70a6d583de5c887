#pragma once

// Where Arm NN's programs look for arm::pipe::ProfilingGuid, which their debug callbacks take.
#include <armnn/Types.hpp>
