// A plugin for qemu 7 and 8 that prints how many instructions a program of one thread executed. Distributions ship no
// header for plugins, so the few calls are declared here.
#include <cstddef>
#include <cstdint>
#include <cstdio>

extern "C" {
using PluginId = std::uint64_t;
void qemu_plugin_register_vcpu_tb_trans_cb(PluginId, void (*translated)(PluginId, void* block));
void qemu_plugin_register_vcpu_tb_exec_cb(void* block, void (*entered)(unsigned cpu, void* data), int flags,
                                          void* data);
void qemu_plugin_register_atexit_cb(PluginId, void (*exited)(PluginId, void* data), void* data);
std::size_t qemu_plugin_tb_n_insns(const void* block);

int qemu_plugin_version = 1;
}

namespace {

std::uint64_t executed = 0;

void add_block(unsigned /*cpu*/, void* length) { executed += *static_cast<const std::size_t*>(length); }

/// The length is never freed, since the block may run until the end.
void watch_block(PluginId /*id*/, void* block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, add_block, 0, new std::size_t(qemu_plugin_tb_n_insns(block)));
}

void report(PluginId /*id*/, void* /*data*/) {
  std::fprintf(stderr, "instructions %llu\n", static_cast<unsigned long long>(executed));
}

}  // namespace

extern "C" int qemu_plugin_install(PluginId id, const void* /*info*/, int /*argc*/, char** /*argv*/) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block);
  qemu_plugin_register_atexit_cb(id, report, nullptr);
  return 0;
}
