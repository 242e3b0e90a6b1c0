#include "inputs/files.hpp"

#include <algorithm>
#include <filesystem>

#include "inlay/formats/common/output_file.hpp"

namespace inlay::cli {
namespace {

void check_folder(const std::error_code& failure, const char* verb, const std::string& path) {
  if (failure) {
    throw Error(ErrorCode::Io, detail::format("cannot {} the folder '{}': {}", verb, path, failure.message()));
  }
}

}  // namespace

std::string read_text(const std::string& path) {
  const detail::FileBytes file = detail::read_file(path).value();
  return std::string(detail::as_text(file.bytes));
}

void write_text(const std::string& path, std::string_view text) {
  detail::write_file(path, {std::as_bytes(std::span(text))}).value();
}

void make_folder(const std::string& path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  check_folder(failure, "make", path);
}

bool is_folder(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_directory(path, missing);
}

std::vector<std::string> list_folder(const std::string& path) {
  std::error_code failure;
  std::vector<std::string> names;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(path, failure)) {
    names.push_back(entry.path().filename());
  }
  check_folder(failure, "read", path);
  std::sort(names.begin(), names.end());
  return names;
}

std::string path_in(const std::string& folder, const std::string& name) { return std::filesystem::path(folder) / name; }

std::string file_name(const std::string& path) { return std::filesystem::path(path).filename(); }

std::string lower_case(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

}  // namespace inlay::cli
