// ThreadPool: a persistent Executor. Its workers spin briefly between the layers of a run, and sleep between runs.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <system_error>
#include <thread>
#include <vector>

#include "inlay/core/executor.hpp"
#include "inlay/core/result.hpp"
#include "inlay/target/affinity.hpp"
#include "inlay/target/cores.hpp"

namespace inlay {

struct ThreadOptions {
  /// With the one that calls run(). 0 means one for each big core that the affinity mask and the container's quota
  /// allow.
  std::size_t threads = 0;
  /// Whether to keep each thread that the pool starts on a core of its own, the big ones first. The caller stays free.
  bool pin = false;
};

class ThreadPool final : public Executor {
 public:
  /// `threads` counts the thread that calls run(), so 1 starts none. If one cannot start, this throws an Error.
  explicit ThreadPool(std::size_t threads) : ThreadPool(ThreadOptions{.threads = std::max<std::size_t>(threads, 1)}) {}

  explicit ThreadPool(const ThreadOptions& options)
      : ThreadPool(std::vector<Share>(
            options.threads != 0 ? options.threads : detail::useful_cores("", detail::allowed_cores()).size())) {
    if (options.pin) {
      cores_ = detail::big_cores_first("", detail::allowed_cores());
    }
    for (std::size_t worker = 1; worker < workers(); ++worker) {
      start(worker);
    }
  }

  ~ThreadPool() override {
    stopping_ = true;
    round_ += 2;
    round_.notify_all();
    for (std::thread& thread : threads_) {
      thread.join();
    }
  }

  [[nodiscard]] std::size_t workers() const override { return shares_.size(); }

  /// A caller that finds the pool busy with another context does its own work alone.
  void run(std::size_t count, Task task, const void* work) override {
    if (busy_.exchange(true)) {
      for (std::size_t index = 0; index < count; ++index) {
        task(work, index, 0);
      }
      return;
    }
    task_ = task;
    work_ = work;
    for (std::size_t worker = 0; worker < shares_.size(); ++worker) {
      shares_[worker].next.store(count * worker / shares_.size(), std::memory_order_relaxed);
      shares_[worker].end = count * (worker + 1) / shares_.size();
    }
    ++round_;
    round_.notify_all();
    take_tasks(0);
    // Closing the round first means never waiting for a worker that has not woken yet.
    ++round_;
    for (int spins = 0; inside_ != 0; ++spins) {
      if (spins > spins_before_yielding) {
        std::this_thread::yield();
      }
    }
    busy_ = false;
  }

 private:
  static constexpr int spins_before_yielding = 20'000;
  static constexpr int yields_before_sleeping = 2'000;

  /// Neighbouring tasks go to one worker, layer after layer, so it mostly reads what its own cache holds.
  struct alignas(64) Share {
    std::atomic<std::size_t> next{0};
    std::size_t end = 0;
  };

  /// Once this has run, a failure in the public constructor runs the destructor, which ends the threads begun so far.
  explicit ThreadPool(std::vector<Share> shares) : shares_(std::move(shares)) {}

#ifdef __cpp_exceptions
  void start(std::size_t worker) try {
    threads_.emplace_back(&ThreadPool::serve, this, worker);
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::OverLimit,
                detail::format("thread {} of {} could not start: {}", worker + 1, workers(), error.what()));
  }
#else
  void start(std::size_t worker) { threads_.emplace_back(&ThreadPool::serve, this, worker); }
#endif

  /// Its own share, and then what is left of the others'.
  void take_tasks(std::size_t worker) {
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(worker + i) % shares_.size()];
      for (std::size_t index = share.next++; index < share.end; index = share.next++) {
        task_(work_, index, worker);
      }
    }
  }

  void serve(std::size_t worker) {
    if (worker < cores_.size()) {
      detail::pin_this_thread(cores_[worker]);
    }
    for (std::uint32_t seen = 0; !stopping_;) {
      for (int spins = 0; round_ == seen; ++spins) {
        if (spins > spins_before_yielding + yields_before_sleeping) {
          round_.wait(seen);
        } else if (spins > spins_before_yielding) {
          std::this_thread::yield();
        }
      }
      seen = round_;
      if (seen % 2 == 1) {
        ++inside_;
        if (round_ == seen) {
          take_tasks(worker);
        }
        --inside_;
      }
    }
  }

  /// Odd while a round of tasks is open.
  alignas(64) std::atomic<std::uint32_t> round_{0};
  std::atomic<bool> stopping_{false};
  Task task_ = nullptr;
  const void* work_ = nullptr;
  std::vector<Share> shares_;
  /// By worker, if they are pinned.
  std::vector<std::size_t> cores_;
  std::vector<std::thread> threads_;
  alignas(64) std::atomic<std::size_t> inside_{0};
  std::atomic<bool> busy_{false};
};

}  // namespace inlay
