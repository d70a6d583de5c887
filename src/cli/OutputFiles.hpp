#pragma once

#include "Commands.hpp"

#include <filesystem>

// What the command writes, and how it keeps that from replacing what it reads.
namespace tenon::cli {

/// The model's files, the inputs, the labels, the plugins, and any that a backend's option names. What is no file
/// among them does no harm.
std::vector<std::string> FilesRead(const Request& request, const Model& model);

/// The same but for the model's.
std::vector<std::string> FilesReadBesidesModel(const Request& request);

/// Whether it is called output_N.npy.
bool HasOutputName(const std::filesystem::path& path);

/// The files of such a name in a folder. Saving outputs there replaces or removes each of them.
std::vector<std::string> EarlierOutputs(const std::string& folder);

/// With those above it, if they are missing.
void MakeFolder(const std::string& folder);

/// Leaves output_N.npy for each output and for no other N, and makes the folder if need be.
void SaveOutputs(const std::string& folder, const std::vector<Array>& outputs);

/// Removes the earlier outputs but for the first `kept`.
void RemoveOutputs(const std::string& folder, size_t kept = 0);

} // namespace tenon::cli
