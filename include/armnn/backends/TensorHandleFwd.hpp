#pragma once

// Arm NN has a header of this name. Without ours, a program would find the one that Arm NN has installed.
#include "TensorHandle.hpp"
