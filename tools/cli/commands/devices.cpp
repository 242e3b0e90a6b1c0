// inlay devices
#include "commands/devices.hpp"

#include <cstdlib>
#include <map>

#include "arguments.hpp"

namespace inlay::cli {
namespace {

Json device_json(const OpenClDevice& device) {
  return {{"name", device.name},
          {"platform", device.platform},
          {"driver_version", device.driver_version},
          {"is_gpu", device.is_gpu},
          {"memory_bytes", device.memory_bytes}};
}

}  // namespace

std::string default_cache_folder() {
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", "/inlay"), std::pair("HOME", "/.cache/inlay")}) {
    if (const char* folder = std::getenv(variable); folder != nullptr && *folder != '\0') {
      return std::string(folder) + below;
    }
  }
  return "";
}

Json report_placement(const OpenClContext& started) {
  Json on_cpu = Json::array();
  std::map<std::pair<std::string, std::string>, std::size_t> kinds;
  for (const Placement& layer : started.placement) {
    if (!layer.on_device) {
      on_cpu.push_back({{"name", layer.node}, {"layer", layer.layer}, {"reason", layer.reason}});
      ++kinds[{layer.layer, layer.reason}];
    }
  }
  const std::size_t on_device = started.placement.size() - on_cpu.size();
  notice("{} of {} layers run on the OpenCL device '{}'{}", on_device, started.placement.size(), started.device.name,
         started.device.is_gpu ? "" : ", which is not a GPU");
  for (const auto& [kind, count] : kinds) {
    notice("{} {} layer(s) on the CPU: {}", count, kind.first, kind.second);
  }
  return {{"device", device_json(started.device)},
          {"device_bytes", started.device_bytes},
          {"layers", started.placement.size()},
          {"layers_on_device", on_device},
          {"layers_on_cpu", on_cpu}};
}

void list_devices(const Arguments& arguments) {
  Json devices = Json::array();
  for (const OpenClDevice& device : list_opencl_devices().value()) {
    if (!arguments.json) {
      print_line("{}: {} ({}, {} MiB), {} {}", devices.size(), device.name, device.is_gpu ? "GPU" : "not a GPU",
                 device.memory_bytes >> 20, device.platform, device.driver_version);
    }
    devices.push_back(device_json(device));
  }
  if (arguments.json) {
    print_json({{"devices", devices}});
  }
}

}  // namespace inlay::cli
