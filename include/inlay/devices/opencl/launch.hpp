// Launch: one kernel with its arguments set, and the choice of its work-group size.
#pragma once

#include <bit>

#include "inlay/devices/opencl/device.hpp"

namespace inlay::detail::opencl {

/// Ranges have one axis, since the others have small limits on some devices. Kernels order their items for locality.
struct Launch {
  Owned<cl_kernel> kernel{};
  /// Which kernel of the program it is.
  std::size_t number = 0;
  /// Work-items or, if `cooperates`, work-groups.
  std::size_t count = 0;
  bool cooperates = false;
  std::size_t largest_group = 1;
  std::size_t group = 1;

  static Result<Launch> of(const Device& device, cl_program program, std::size_t number, const KernelSource& source,
                           std::span<const cl_mem> arguments) {
    const Driver& cl = driver();
    Launch launch{.number = number, .count = static_cast<std::size_t>(source.count), .cooperates = source.cooperates};
    const std::string name = kernel_name(number);
    INLAY_TRY_ASSIGN(launch.kernel, create("make a kernel", cl.create_kernel, program, name.c_str()));
    for (cl_uint i = 0; i < arguments.size(); ++i) {
      const void* argument = static_cast<const void*>(&arguments[i]);
      INLAY_TRY(check(cl.set_kernel_arg(launch.kernel.get(), i, sizeof(cl_mem), argument), "set a kernel's argument"));
    }
    std::size_t limit = 1;
    INLAY_TRY(query(limit, cl.get_kernel_work_group_info, launch.kernel.get(), device.id, CL_KERNEL_WORK_GROUP_SIZE));
    launch.largest_group = std::bit_floor(std::max<std::size_t>(std::min(limit, device.capabilities.largest_group), 1));
    // A few warps of any GPU. A CPU needs only enough groups to share between its threads.
    const std::size_t usual = device.capabilities.is_gpu ? 64 : 16;
    launch.group = std::min(launch.largest_group, launch.cooperates ? most_cooperating : usual);
    return launch;
  }

  /// A size from tuning. That of a cooperating group orders its sums, so it never changes.
  void resize(std::size_t wanted) { group = cooperates ? group : std::clamp<std::size_t>(wanted, 1, largest_group); }

  Status enqueue(cl_command_queue queue, cl_event* done = nullptr) const {
    const std::size_t items = cooperates ? count * group : round_up(count, group);
    return check(driver().enqueue_nd_range_kernel(queue, kernel.get(), 1, nullptr, &items, &group, 0, nullptr, done),
                 "launch a kernel");
  }
};

/// The shortest of a few launches, in nanoseconds. `queue` must record times.
inline Result<cl_ulong> time_launch(const Launch& launch, cl_command_queue queue) {
  cl_ulong best = ~cl_ulong{0};
  for (int attempt = 0; attempt < 4; ++attempt) {
    cl_event event = nullptr;
    INLAY_TRY(launch.enqueue(queue, &event));
    const Owned<cl_event> owner(event);
    INLAY_TRY(check(driver().finish(queue), "run a kernel"));
    cl_ulong start = 0;
    cl_ulong end = 0;
    INLAY_TRY(query(start, driver().get_event_profiling_info, event, CL_PROFILING_COMMAND_START));
    INLAY_TRY(query(end, driver().get_event_profiling_info, event, CL_PROFILING_COMMAND_END));
    best = std::min(best, end - start);
  }
  return best;
}

/// The fastest work-group size for each kernel of a program, whose launches are in order of first use.
inline Result<std::vector<std::uint32_t>> tune(const Device& device, std::span<Launch> launches) {
  INLAY_TRY_ASSIGN(const auto queue, device.make_queue(CL_QUEUE_PROFILING_ENABLE));
  std::vector<std::uint32_t> sizes;
  for (Launch& launch : launches) {
    if (launch.number < sizes.size()) {
      continue;
    }
    sizes.push_back(static_cast<std::uint32_t>(launch.group));
    const std::size_t most = std::min({launch.largest_group, std::bit_ceil(launch.count), std::size_t{256}});
    cl_ulong best = ~cl_ulong{0};
    for (std::size_t size = std::min<std::size_t>(most, 16); !launch.cooperates && size <= most; size *= 2) {
      launch.resize(size);
      INLAY_TRY_ASSIGN(const cl_ulong time, time_launch(launch, queue.get()));
      if (time < best) {
        best = time;
        sizes.back() = static_cast<std::uint32_t>(size);
      }
    }
  }
  return sizes;
}

}  // namespace inlay::detail::opencl
