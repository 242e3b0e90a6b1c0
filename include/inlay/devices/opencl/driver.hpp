// The OpenCL 1.2 calls that the backend makes, found in the driver at run time, and owners for what they create.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "inlay/core/result.hpp"

namespace inlay::detail::opencl {

class Driver {
  struct Symbol {
    void* address;

    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  /// The library is never closed, since drivers leave threads behind.
  void* open(const char* name) {
    void* library = ::dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      problem_ = ::dlerror();
    } else if (void (*enable)() = Symbol{::dlsym(library, "enableOpenCL")}) {
      // The library of Google's Pixel phones must be woken, and then hands out the functions itself.
      enable();
      look_up_ = Symbol{::dlsym(library, "loadOpenCLPointer")};
    }
    return library;
  }

  Symbol find(const char* name) {
    void* address = library_ == nullptr ? nullptr : (look_up_ != nullptr ? look_up_(name) : ::dlsym(library_, name));
    if (address == nullptr && problem_.empty()) {
      problem_ = format("{} has no {}; OpenCL 1.2 is needed", name_, name);
    }
    return {address};
  }

  std::string name_;
  std::string problem_;
  void* (*look_up_)(const char*) = nullptr;
  void* library_ = open(name_.c_str());

 public:
  explicit Driver(std::string library) : name_(std::move(library)) {}

  [[nodiscard]] bool was_found() const { return library_ != nullptr; }

  /// Why this library gives no device, or nothing. Only then may its functions be called.
  [[nodiscard]] std::string problem() const {
    if (!problem_.empty()) {
      return problem_;
    }
    cl_uint count = 0;
    if (const cl_int code = get_platform_ids(0, nullptr, &count); code != CL_SUCCESS || count == 0) {
      return format("{} found no driver (error {})", name_, code);
    }
    std::vector<cl_platform_id> platforms(count);
    get_platform_ids(count, platforms.data(), nullptr);
    const auto has_device = [&](cl_platform_id platform) {
      return get_device_ids(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) == CL_SUCCESS && count > 0;
    };
    return std::any_of(platforms.begin(), platforms.end(), has_device) ? "" : format("{} lists none", name_);
  }

  decltype(&::clBuildProgram) build_program = find("clBuildProgram");
  decltype(&::clCreateBuffer) create_buffer = find("clCreateBuffer");
  // Spelt out, since the headers deprecate it for a program that targets a later OpenCL.
  cl_command_queue(CL_API_CALL* create_command_queue)(cl_context, cl_device_id, cl_command_queue_properties,
                                                      cl_int*) = find("clCreateCommandQueue");
  decltype(&::clCreateContext) create_context = find("clCreateContext");
  decltype(&::clCreateKernel) create_kernel = find("clCreateKernel");
  decltype(&::clCreateProgramWithBinary) create_program_with_binary = find("clCreateProgramWithBinary");
  decltype(&::clCreateProgramWithSource) create_program_with_source = find("clCreateProgramWithSource");
  decltype(&::clEnqueueFillBuffer) enqueue_fill_buffer = find("clEnqueueFillBuffer");
  decltype(&::clEnqueueNDRangeKernel) enqueue_nd_range_kernel = find("clEnqueueNDRangeKernel");
  decltype(&::clEnqueueReadBuffer) enqueue_read_buffer = find("clEnqueueReadBuffer");
  decltype(&::clEnqueueWriteBuffer) enqueue_write_buffer = find("clEnqueueWriteBuffer");
  decltype(&::clFinish) finish = find("clFinish");
  decltype(&::clGetDeviceIDs) get_device_ids = find("clGetDeviceIDs");
  decltype(&::clGetDeviceInfo) get_device_info = find("clGetDeviceInfo");
  decltype(&::clGetEventInfo) get_event_info = find("clGetEventInfo");
  decltype(&::clGetEventProfilingInfo) get_event_profiling_info = find("clGetEventProfilingInfo");
  decltype(&::clGetKernelWorkGroupInfo) get_kernel_work_group_info = find("clGetKernelWorkGroupInfo");
  decltype(&::clGetPlatformIDs) get_platform_ids = find("clGetPlatformIDs");
  decltype(&::clGetPlatformInfo) get_platform_info = find("clGetPlatformInfo");
  decltype(&::clGetProgramBuildInfo) get_program_build_info = find("clGetProgramBuildInfo");
  decltype(&::clGetProgramInfo) get_program_info = find("clGetProgramInfo");
  decltype(&::clReleaseCommandQueue) release_command_queue = find("clReleaseCommandQueue");
  decltype(&::clReleaseContext) release_context = find("clReleaseContext");
  decltype(&::clReleaseEvent) release_event = find("clReleaseEvent");
  decltype(&::clReleaseKernel) release_kernel = find("clReleaseKernel");
  decltype(&::clReleaseMemObject) release_mem_object = find("clReleaseMemObject");
  decltype(&::clReleaseProgram) release_program = find("clReleaseProgram");
  decltype(&::clSetKernelArg) set_kernel_arg = find("clSetKernelArg");
};

/// The one library that the user wants tried, or null.
inline const char* named_library() {
  const char* name = std::getenv("INLAY_OPENCL_LIBRARY");
  return name != nullptr && *name != '\0' ? name : nullptr;
}

/// The first library that has a device. Boards often have the Khronos loader, but no .icd file to lead it to Mali's.
inline Result<Driver> choose_driver() {
  std::vector<const char*> names{"libOpenCL.so.1",   "libOpenCL.so",
                                 "libmali.so",       "libmali.so.1",
                                 "libGLES_mali.so",  "libOpenCL-pixel.so",
                                 "libOpenCL-car.so", "/System/Library/Frameworks/OpenCL.framework/OpenCL"};
  if (named_library() != nullptr) {
    names = {named_library()};
  }
  std::string problems;
  for (const char* name : names) {
    Driver candidate(name);
    const std::string problem = candidate.problem();
    if (problem.empty()) {
      return candidate;
    }
    // That other systems' libraries are missing is no news.
    if (candidate.was_found() || problems.empty()) {
      append_item(problems, problem);
    }
  }
  return fail(ErrorCode::Device, "no OpenCL device: {}", problems);
}

/// Chosen once for the process.
inline const Result<Driver>& chosen_driver() {
  static const Result<Driver> chosen = choose_driver();
  return chosen;
}

/// Only once chosen_driver() has succeeded.
inline const Driver& driver() { return *chosen_driver(); }

struct Release {
  void operator()(cl_command_queue queue) const { driver().release_command_queue(queue); }
  void operator()(cl_context context) const { driver().release_context(context); }
  void operator()(cl_event event) const { driver().release_event(event); }
  void operator()(cl_kernel kernel) const { driver().release_kernel(kernel); }
  void operator()(cl_mem memory) const { driver().release_mem_object(memory); }
  void operator()(cl_program program) const { driver().release_program(program); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// `action` completes "OpenCL could not".
inline Status check(cl_int code, const char* action) {
  if (code == CL_SUCCESS) {
    return {};
  }
  const bool memory =
      code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY;
  return fail(ErrorCode::Device, "OpenCL could not {}: error {}{}", action, code,
              memory ? " (out of memory or resources)" : "");
}

/// Calls a function that returns a new object, and its error through a last argument.
template <class Handle, class... Parameters, class... Arguments>
Result<Owned<Handle>> create(const char* action, Handle(CL_API_CALL* function)(Parameters...), Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  Owned<Handle> object(function(arguments..., &code));
  INLAY_TRY(check(code, action));
  return object;
}

/// Calls one of the clGet...Info functions. A std::string receives as many bytes as there are, less any final zeros.
template <class T, class Function, class... Arguments>
Status query(T& answer, Function function, Arguments... arguments) {
  constexpr const char* action = "answer a query";
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t size = 0;
    INLAY_TRY(check(function(arguments..., 0, nullptr, &size), action));
    answer.assign(size + 1, '\0');
    INLAY_TRY(check(function(arguments..., answer.size(), answer.data(), nullptr), action));
    answer.erase(answer.find_last_not_of('\0') + 1);
    return {};
  } else {
    return check(function(arguments..., sizeof answer, &answer, nullptr), action);
  }
}

}  // namespace inlay::detail::opencl
