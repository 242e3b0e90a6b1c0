// Built programs, shared by a network's contexts: from memory, else from the cache folder, else from source.
#pragma once

#include <list>

#include "inlay/devices/opencl/cache_file.hpp"
#include "inlay/devices/opencl/device.hpp"

namespace inlay::detail::opencl {

struct BuiltProgram {
  std::string source;
  Owned<cl_program> handle{};
  /// By kernel, or empty if it has not been tuned.
  std::vector<std::uint32_t> group_sizes{};
  /// Whether the cache folder lacks something that this holds.
  bool unsaved = false;
};

/// Hold `mutex` to call it, and while using what it returns.
class Programs {
 public:
  Result<BuiltProgram*> get(const Device& device, const std::string& source) {
    const auto found =
        std::find_if(recent_.begin(), recent_.end(), [&](const BuiltProgram& built) { return built.source == source; });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return &recent_.front();
    }
    BuiltProgram built{source};
    if (device.options.cache_folder.empty() || !load(device, built)) {
      INLAY_TRY(compile(device, built));
    }
    // Each new set of shapes makes a program. One that is dropped here lives on in its kernels.
    constexpr std::size_t most = 64;
    if (recent_.size() == most) {
      recent_.pop_back();
    }
    return &recent_.emplace_front(std::move(built));
  }

  static Status save(const Device& device, const BuiltProgram& built) {
    std::size_t size = 0;
    INLAY_TRY(query(size, driver().get_program_info, built.handle.get(), CL_PROGRAM_BINARY_SIZES));
    CachedProgram cached{built.group_sizes, std::vector<unsigned char>(size)};
    std::array<unsigned char*, 1> targets{cached.binary.data()};
    INLAY_TRY(query(targets, driver().get_program_info, built.handle.get(), CL_PROGRAM_BINARIES));
    return file_of(device, built).write(cached);
  }

  std::mutex mutex;

 private:
  /// Some drivers print their warnings, which no user could act on.
  static constexpr const char* build_options = "-cl-std=CL1.2 -w";

  static CacheFile file_of(const Device& device, const BuiltProgram& built) {
    return {device.options.cache_folder, device.identity + build_options + built.source};
  }

  static Status build(const Device& device, cl_program program) {
    return check(driver().build_program(program, 1, &device.id, build_options, nullptr, nullptr), "build a program");
  }

  static Status load(const Device& device, BuiltProgram& built) {
    std::optional<CachedProgram> cached = file_of(device, built).read();
    if (!cached) {
      return fail(ErrorCode::Io, "the program is not in the cache");
    }
    const std::size_t size = cached->binary.size();
    const unsigned char* binary = cached->binary.data();
    INLAY_TRY_ASSIGN(built.handle, create("load a program", driver().create_program_with_binary, device.context.get(),
                                          1U, &device.id, &size, &binary, nullptr));
    INLAY_TRY(build(device, built.handle.get()));
    built.group_sizes = std::move(cached->group_sizes);
    return {};
  }

  static Status compile(const Device& device, BuiltProgram& built) {
    const char* text = built.source.c_str();
    INLAY_TRY_ASSIGN(built.handle, create("make a program", driver().create_program_with_source, device.context.get(),
                                          1U, &text, nullptr));
    if (const Status status = build(device, built.handle.get()); !status) {
      std::string log;
      INLAY_TRY(query(log, driver().get_program_build_info, built.handle.get(), device.id, CL_PROGRAM_BUILD_LOG));
      return fail(ErrorCode::Device, "{}: {}", status.error().message(), log.substr(0, 2000));
    }
    built.unsaved = true;
    return {};
  }

  std::list<BuiltProgram> recent_;
};

}  // namespace inlay::detail::opencl
