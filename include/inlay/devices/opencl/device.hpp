// Device: one network's OpenCL context, with the device's limits and the memory that is held on it.
#pragma once

#include <array>
#include <atomic>

#include "inlay/devices/opencl/device_list.hpp"
#include "inlay/devices/opencl/kernels/lowering.hpp"

namespace inlay::detail::opencl {

/// A buffer counts towards Device::bytes() for as long as it lives, so the device must outlive it.
struct ReleaseCounted {
  std::atomic<std::size_t>* total = nullptr;
  std::size_t bytes = 0;

  void operator()(cl_mem memory) const {
    *total -= bytes;
    Release()(memory);
  }
};

using DeviceBuffer = std::unique_ptr<std::remove_pointer_t<cl_mem>, ReleaseCounted>;

class Device {
 public:
  static Result<std::shared_ptr<Device>> open(const FoundDevice& found, const OpenClOptions& options) {
    auto device = std::make_shared<Device>();
    device->id = found.id;
    device->description = found.description;
    device->options = options;
    INLAY_TRY(device->read_capabilities());
    const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                          reinterpret_cast<cl_context_properties>(found.platform), 0};
    INLAY_TRY_ASSIGN(device->context, create("open the device", driver().create_context, properties.data(), 1U,
                                             &found.id, nullptr, nullptr));
    return device;
  }

  /// With `contents`, the buffer is a constant copy of them.
  Result<DeviceBuffer> allocate(std::size_t bytes, const void* contents = nullptr) {
    if (bytes > capabilities.largest_buffer) {
      return over_limit("a buffer of {} bytes exceeds the device's limit of {}", bytes, capabilities.largest_buffer);
    }
    // OpenCL has no empty buffers.
    const bool copies = contents != nullptr && bytes != 0;
    const cl_mem_flags flags = copies ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    INLAY_TRY_ASSIGN(auto memory, create("allocate memory", driver().create_buffer, context.get(), flags,
                                         bytes != 0 ? bytes : 4, copies ? const_cast<void*>(contents) : nullptr));
    bytes_ += bytes;
    return DeviceBuffer(memory.release(), {&bytes_, bytes});
  }

  Result<Owned<cl_command_queue>> make_queue(cl_command_queue_properties properties = 0) const {
    return create("make a queue", driver().create_command_queue, context.get(), id, properties);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  cl_device_id id = nullptr;
  OpenClDevice description;
  OpenClOptions options;
  Capabilities capabilities;
  /// Differs between any two devices or drivers that might not accept each other's programs.
  std::string identity;
  Owned<cl_context> context;

 private:
  template <class T>
  Status ask(cl_device_info what, T& answer) const {
    return query(answer, driver().get_device_info, id, what);
  }

  Status read_capabilities() {
    std::string version;
    std::string profile;
    std::string extensions;
    cl_bool compiles = CL_FALSE;
    cl_bool little_endian = CL_FALSE;
    cl_device_fp_config floats = 0;
    cl_uint units = 1;
    cl_uint dimensions = 3;
    INLAY_TRY(ask(CL_DEVICE_VERSION, version));
    INLAY_TRY(ask(CL_DEVICE_PROFILE, profile));
    INLAY_TRY(ask(CL_DEVICE_EXTENSIONS, extensions));
    INLAY_TRY(ask(CL_DEVICE_COMPILER_AVAILABLE, compiles));
    INLAY_TRY(ask(CL_DEVICE_ENDIAN_LITTLE, little_endian));
    INLAY_TRY(ask(CL_DEVICE_SINGLE_FP_CONFIG, floats));
    INLAY_TRY(ask(CL_DEVICE_MAX_COMPUTE_UNITS, units));
    INLAY_TRY(ask(CL_DEVICE_MAX_MEM_ALLOC_SIZE, capabilities.largest_buffer));
    INLAY_TRY(ask(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, dimensions));
    std::vector<std::size_t> extents(std::max<cl_uint>(dimensions, 1));
    INLAY_TRY(check(driver().get_device_info(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, extents.size() * sizeof(std::size_t),
                                             extents.data(), nullptr),
                    "answer a query"));

    constexpr cl_device_fp_config ieee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    for (const auto& [present, what] :
         {std::pair(!version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1"), "OpenCL 1.2"),
          std::pair(compiles != CL_FALSE, "a compiler"), std::pair(little_endian != CL_FALSE, "little-endian memory"),
          std::pair((floats & ieee) == ieee, "infinities or rounding to nearest")}) {
      if (!present) {
        return fail(ErrorCode::Device, "the OpenCL device '{}' lacks {}", description.name, what);
      }
    }
    capabilities.is_gpu = description.is_gpu;
    capabilities.has_int64 = profile == "FULL_PROFILE" || extensions.find("cles_khr_int64") != std::string::npos;
    capabilities.compute_units = units;
    capabilities.largest_group = extents[0];
    identity = format("{}\n{}\n{}\n{}\n{}\n", description.platform, description.name, description.driver_version,
                      version, 8 * sizeof(void*));
    return {};
  }

  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace inlay::detail::opencl
