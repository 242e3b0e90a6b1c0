// Finds the machine's OpenCL devices, and chooses one.
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "inlay/devices/opencl/driver.hpp"
#include "inlay/devices/opencl/options.hpp"

namespace inlay::detail::opencl {

struct FoundDevice {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  OpenClDevice description{};
};

inline Status add_devices(cl_platform_id platform, std::vector<FoundDevice>& found) {
  const Driver& cl = driver();
  cl_uint count = 0;
  INLAY_TRY(check(cl.get_device_ids(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count), "list devices"));
  std::vector<cl_device_id> ids(count);
  INLAY_TRY(check(cl.get_device_ids(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr), "list devices"));
  for (cl_device_id id : ids) {
    OpenClDevice device;
    cl_device_type type = 0;
    INLAY_TRY(query(device.platform, cl.get_platform_info, platform, CL_PLATFORM_NAME));
    INLAY_TRY(query(device.name, cl.get_device_info, id, CL_DEVICE_NAME));
    INLAY_TRY(query(device.driver_version, cl.get_device_info, id, CL_DRIVER_VERSION));
    INLAY_TRY(query(device.memory_bytes, cl.get_device_info, id, CL_DEVICE_GLOBAL_MEM_SIZE));
    INLAY_TRY(query(type, cl.get_device_info, id, CL_DEVICE_TYPE));
    device.is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
    found.push_back({platform, id, std::move(device)});
  }
  return {};
}

/// Never an empty list.
inline Result<std::vector<FoundDevice>> find_devices() {
  // Drivers start up in these calls, and some cannot do so on two threads at once.
  static std::mutex starting;
  const std::lock_guard lock(starting);
  if (!chosen_driver()) {
    return chosen_driver().error();
  }
  cl_uint count = 0;
  INLAY_TRY(check(driver().get_platform_ids(0, nullptr, &count), "list platforms"));
  std::vector<cl_platform_id> platforms(count);
  INLAY_TRY(check(driver().get_platform_ids(count, platforms.data(), nullptr), "list platforms"));
  std::vector<FoundDevice> found;
  std::string problems;
  for (cl_platform_id platform : platforms) {
    // A driver for hardware that is not there must not hide the others.
    if (const Status status = add_devices(platform, found); !status) {
      append_item(problems, status.error().message());
    }
  }
  if (found.empty()) {
    return fail(ErrorCode::Device, "no OpenCL device: {}", problems);
  }
  return found;
}

inline Result<std::vector<OpenClDevice>> describe_devices() {
  INLAY_TRY_ASSIGN(const std::vector<FoundDevice> found, find_devices());
  std::vector<OpenClDevice> devices(found.size());
  std::transform(found.begin(), found.end(), devices.begin(), [](const auto& device) { return device.description; });
  return devices;
}

/// See OpenClOptions::device.
inline Result<FoundDevice> choose_device(const std::vector<FoundDevice>& found, const std::string& wanted) {
  const auto holds = [&](const std::string& text) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    const auto same = [&](char a, char b) { return lower(a) == lower(b); };
    return std::search(text.begin(), text.end(), wanted.begin(), wanted.end(), same) != text.end();
  };
  const bool by_position = wanted.find_first_not_of("0123456789") == std::string::npos;
  std::string names;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const OpenClDevice& device = found[i].description;
    const bool named = by_position ? wanted == decimal(i) : holds(device.name) || holds(device.platform);
    if (wanted.empty() ? device.is_gpu : named) {
      return found[i];
    }
    append_item(names, format("{} '{}'", i, device.name));
  }
  if (wanted.empty()) {
    return found.front();
  }
  return fail(ErrorCode::Device, "no OpenCL device matches '{}'; the devices are {}", wanted, names);
}

}  // namespace inlay::detail::opencl
