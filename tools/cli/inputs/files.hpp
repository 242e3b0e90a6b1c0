// Files and folders, with errors as exceptions that name the path.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace inlay::cli {

std::string read_text(const std::string& path);

/// Atomically.
void write_text(const std::string& path, std::string_view text);

/// With its parents. One that exists is fine.
void make_folder(const std::string& path);

bool is_folder(const std::string& path);

/// The names of what a folder holds, sorted.
std::vector<std::string> list_folder(const std::string& path);

std::string path_in(const std::string& folder, const std::string& name);

/// The last part of a path.
std::string file_name(const std::string& path);

std::string lower_case(std::string text);

}  // namespace inlay::cli
