// The OpenCL 1.2 calls that the backend makes, found in the driver at run time, and owners for what they create.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <dlfcn.h>

#include <memory>
#include <string>
#include <type_traits>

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
  void* open() {
    // Arm's driver is often installed without the Khronos loader.
    for (const char* name : {"libOpenCL.so.1", "libOpenCL.so", "libmali.so", "libGLES_mali.so"}) {
      if (void* library = ::dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
        problem_.clear();
        return library;
      }
      if (const char* reason = ::dlerror(); problem_.empty()) {
        problem_ = format("no OpenCL driver could be loaded: {}", reason != nullptr ? reason : name);
      }
    }
    return nullptr;
  }

  Symbol find(const char* name) {
    void* address = library_ != nullptr ? ::dlsym(library_, name) : nullptr;
    if (address == nullptr && problem_.empty()) {
      problem_ = format("the OpenCL driver has no {}; version 1.2 is needed", name);
    }
    return {address};
  }

  std::string problem_;
  void* library_ = open();

 public:
  /// No call may be made unless this succeeds.
  [[nodiscard]] Status usable() const { return problem_.empty() ? Status() : fail(ErrorCode::Device, "{}", problem_); }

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

inline const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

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
