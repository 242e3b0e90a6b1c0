// The choice of cores, on made-up system folders.
#include "inlay/target/cores.hpp"

#include "inlay/runtime/thread_pool.hpp"
#include "support/scratch_folder.hpp"

namespace inlay::test::cores {

using Numbers = std::vector<std::size_t>;

class Board : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_.path(name)).parent_path());
    static_cast<void>(root_.write(name, text + "\n"));
  }

  void describe(const std::string& file, const std::vector<std::string>& by_core) const {
    for (std::size_t core = 0; core < by_core.size(); ++core) {
      write(detail::format("sys/devices/system/cpu/cpu{}/{}", core, file), by_core[core]);
    }
  }

  [[nodiscard]] Numbers useful(const Numbers& allowed = {0, 1, 2, 3}) const {
    return detail::useful_cores(root_.path(""), allowed);
  }
  [[nodiscard]] Numbers pinned() const { return detail::big_cores_first(root_.path(""), Numbers{0, 1, 2, 3}); }

 private:
  ScratchFolder root_;
};

TEST_F(Board, WithoutAnyFileEveryAllowedCoreCounts) { EXPECT_EQ(useful({1, 5}), (Numbers{1, 5})); }

TEST_F(Board, CapacityTellsTheBigCoresBeforeFrequency) {
  describe("cpufreq/cpuinfo_max_freq", {"1800000", "1800000", "1800000", "2400000"});
  EXPECT_EQ(useful(), Numbers{3});
  describe("cpu_capacity", {"414", "870", "414", "1024"});
  EXPECT_EQ(useful(), (Numbers{1, 3}));
  EXPECT_EQ(pinned(), (Numbers{1, 3, 0, 2}));
  EXPECT_EQ(useful({0, 2}), (Numbers{0, 2}));
}

TEST_F(Board, AFavouredCoreMakesNoOtherLittle) {
  describe("cpufreq/cpuinfo_max_freq", {"4700000", "4900000", "4700000", "4700000"});
  EXPECT_EQ(useful().size(), 4U);
}

TEST_F(Board, OddFilesAreIgnored) {
  describe("cpu_capacity", {"1024", "unknown", "-5", ""});
  describe("cpufreq/cpuinfo_max_freq", {"1000", "99999999999999999999999999"});
  describe("topology/thread_siblings_list", {"0", "0", "", "none"});
  write("proc/self/cgroup", "nonsense\n:\n0::/");
  write("sys/fs/cgroup/cpu.max", "5 0");
  EXPECT_EQ(useful().size(), 4U);
}

TEST_F(Board, HardwareThreadsOfOneCoreCountOnce) {
  describe("topology/thread_siblings_list", {"0,2", "1,3", "0,2", "1,3"});
  EXPECT_EQ(useful(), (Numbers{0, 1}));
  EXPECT_EQ(useful({1, 2, 3}), (Numbers{1, 2}));
}

TEST_F(Board, TheLeastQuotaAboveTheProcessHolds) {
  write("proc/self/cgroup", "0::/pod/box");
  write("sys/fs/cgroup/pod/box/cpu.max", "max 100000");
  EXPECT_EQ(useful().size(), 4U);
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000");
  EXPECT_EQ(useful().size(), 2U);
  write("sys/fs/cgroup/cpu.max", "20000 100000");
  EXPECT_EQ(useful().size(), 1U);
}

TEST_F(Board, SoDoesOneOfTheFirstVersion) {
  write("proc/self/cgroup", "5:memory:/box\n4:cpu,cpuacct:/box");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(useful().size(), 4U);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000");
  EXPECT_EQ(useful().size(), 3U);
}

#ifdef __linux__
TEST(ThreadOptions, TheCountFollowsTheAffinityMask) {
  std::thread([] {
    detail::pin_this_thread(detail::allowed_cores().back());
    EXPECT_EQ(ThreadPool(ThreadOptions{}).workers(), 1U);
  }).join();
}

TEST(ThreadOptions, PinningHoldsTheWorkersAndNotTheCaller) {
  const Numbers allowed = detail::allowed_cores();
  ThreadPool pool(ThreadOptions{.threads = 2, .pin = true});
  struct Seen {
    mutable std::atomic<std::size_t> worker_cores{0};
  } seen;
  const Executor::Task task = [](const void* work, std::size_t /*index*/, std::size_t worker) {
    if (worker == 1) {
      static_cast<const Seen*>(work)->worker_cores = detail::allowed_cores().size();
    }
    std::this_thread::yield();
  };
  while (seen.worker_cores == 0) {
    pool.run(64, task, &seen);
  }
  EXPECT_EQ(seen.worker_cores, 1U);
  EXPECT_EQ(detail::allowed_cores(), allowed);
}
#endif

}  // namespace inlay::test::cores
