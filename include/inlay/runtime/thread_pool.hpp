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

namespace inlay {

class ThreadPool final : public Executor {
 public:
  /// `threads` counts the thread that calls run(), so 1 starts none. If one cannot start, this throws an Error.
  explicit ThreadPool(std::size_t threads) : ThreadPool(std::vector<Share>(std::max<std::size_t>(threads, 1))) {
    for (std::size_t worker = 1; worker < threads; ++worker) {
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
  std::vector<std::thread> threads_;
  alignas(64) std::atomic<std::size_t> inside_{0};
  std::atomic<bool> busy_{false};
};

}  // namespace inlay
