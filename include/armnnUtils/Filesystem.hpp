#pragma once

// Programs include this for the name `fs`. In C++14 they need the library that Arm NN's header uses.
#if __cplusplus >= 201703L
#include <filesystem>
namespace fs = std::filesystem;
#else
#include <ghc/filesystem.hpp>
namespace fs = ghc::filesystem;
#endif

#include <fstream>
#include <string>
