// What stb_image does not take from a file's structure: how the camera was held, and whether a JPEG is whole.
#include "inputs/picture.hpp"

namespace inlay::cli {
namespace {

std::string_view part_of(std::string_view bytes, std::uint64_t at, std::uint64_t size) {
  return at < bytes.size() ? bytes.substr(static_cast<std::size_t>(at), static_cast<std::size_t>(size)) : "";
}

/// Bytes past the end are left out.
std::uint64_t number_at(std::string_view bytes, std::uint64_t at, std::size_t size, bool big_endian = true) {
  const std::string_view digits = part_of(bytes, at, size);
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    number = number << 8 | static_cast<unsigned char>(digits[big_endian ? i : digits.size() - 1 - i]);
  }
  return number;
}

/// A chunk is its data's length, a type, the data and a checksum.
std::string_view png_exif(std::string_view file) {
  for (std::uint64_t at = 8; at < file.size(); at += 12 + number_at(file, at, 4)) {
    if (part_of(file, at + 4, 4) == "eXIf") {
      return part_of(file, at + 8, number_at(file, at, 4));
    }
  }
  return {};
}

struct JpegParts {
  std::string_view exif;
  /// All that follows the leading segments.
  std::string_view scans;
};

/// A segment is 0xff, a marker, and a length that counts itself. More 0xff may come first.
JpegParts jpeg_parts(std::string_view file) {
  constexpr std::uint64_t app1 = 0xe1;
  constexpr std::uint64_t start_of_scan = 0xda;
  JpegParts parts;
  std::uint64_t at = 2;
  while (number_at(file, at, 1) == 0xff && number_at(file, at + 1, 1) != start_of_scan) {
    const std::uint64_t marker = number_at(file, at + 1, 1);
    const std::string_view segment = part_of(file, at + 2, number_at(file, at + 2, 2));
    if (marker == app1 && part_of(segment, 2, 4) == "Exif" && parts.exif.empty()) {
      parts.exif = part_of(segment, 8, segment.size());
    }
    at += marker == 0xff ? 1 : 2 + segment.size();
  }
  parts.scans = part_of(file, at, file.size());
  return parts;
}

}  // namespace

bool is_cut_jpeg(std::string_view file) {
  // The compressed data never holds the marker of the end, but a thumbnail before it does.
  return !file.starts_with("\x89PNG") && jpeg_parts(file).scans.find("\xff\xd9") == std::string_view::npos;
}

int exif_orientation(std::string_view file) {
  constexpr std::uint64_t orientation_tag = 0x112;
  constexpr std::uint64_t entry_bytes = 12;
  const std::string_view tiff = file.starts_with("\x89PNG") ? png_exif(file) : jpeg_parts(file).exif;
  const auto number = [&](std::uint64_t at, std::size_t size) {
    return number_at(tiff, at, size, tiff.starts_with("MM"));
  };
  const std::uint64_t directory = number(4, 4);
  for (std::uint64_t i = 0; i < number(directory, 2); ++i) {
    if (const std::uint64_t entry = directory + 2 + i * entry_bytes; number(entry, 2) == orientation_tag) {
      // It should be a short, which is type 3, but some programs write a long.
      const std::uint64_t value = number(entry + 8, number(entry + 2, 2) == 4 ? 4 : 2);
      return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
    }
  }
  return 1;
}

}  // namespace inlay::cli
