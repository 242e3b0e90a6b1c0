// DetectionPostProcess.
#pragma once

#include <cmath>

#include "inlay/kernels/detection/suppression.hpp"
#include "inlay/layers/detection.hpp"

namespace inlay {
namespace detail {

class DetectionKernel {
 public:
  struct Params {
    DetectionPostProcess layer;
    std::size_t boxes;
    std::size_t encoding_width;
    std::size_t score_width;
    std::size_t classes;
    std::size_t rows;
  };

  [[gnu::cold]] static Status configure(const DetectionPostProcess& layer, Setup& setup, Params& p) {
    INLAY_TRY(setup.require_float32());
    p = {layer,
         setup.shape(0).count(1, 2),
         setup.shape(0).count(2),
         setup.shape(1).count(2),
         static_cast<std::size_t>(layer.classes),
         setup.output(1).count()};
    setup.request_scratch(list_size(p) * (sizeof(std::uint64_t) + 2 * sizeof(std::size_t)) + p.boxes * sizeof(Box));
    return {};
  }

  static void run(const Params& p, const Operands& io) {
    for (std::size_t i = 0; i < 3; ++i) {
      std::fill_n(io.output<float>(i), p.rows * (i == 0 ? 4 : 1), 0.0F);
    }
    const DetectionKernel search(p, io);
    *io.output<float>(3) = static_cast<float>(p.layer.per_class ? search.each_class() : search.best_class());
  }

 private:
  /// Enough for the boxes, the classes, or one class's candidates after what all the others keep.
  static std::size_t list_size(const Params& p) {
    const auto kept = p.layer.per_class ? static_cast<std::size_t>(p.layer.detections_per_class) : 0;
    return p.boxes + p.classes * (std::min(kept, p.boxes) + 1);
  }

  DetectionKernel(const Params& p, const Operands& io)
      : p_(p),
        io_(io),
        keys_(io.scratch<std::uint64_t>()),
        chosen_(reinterpret_cast<std::size_t*>(keys_ + list_size(p))),
        order_(chosen_ + list_size(p)),
        boxes_(reinterpret_cast<Box*>(order_ + list_size(p))) {}

  [[nodiscard]] const float* scores_of(std::size_t box) const {
    return io_.input<float>(1) + (box + 1) * p_.score_width - p_.classes;
  }

  /// Lists a box, and decodes it, if its score is high enough.
  void consider(std::size_t box, float score, std::size_t& count) const {
    if (!(score >= p_.layer.score_threshold)) {
      return;
    }
    const float* code = io_.input<float>(0) + box * p_.encoding_width;
    const float* anchor = io_.input<float>(2) + box * 4;
    const auto y = static_cast<float>(double{code[0]} / p_.layer.y_scale * anchor[2] + anchor[0]);
    const auto x = static_cast<float>(double{code[1]} / p_.layer.x_scale * anchor[3] + anchor[1]);
    const auto half_height = static_cast<float>(0.5 * std::exp(double{code[2]} / p_.layer.height_scale) * anchor[2]);
    const auto half_width = static_cast<float>(0.5 * std::exp(double{code[3]} / p_.layer.width_scale) * anchor[3]);
    boxes_[box] = {y - half_height, x - half_width, y + half_height, x + half_width};
    keys_[box] = ~order_key(score);
    chosen_[count++] = box;
  }

  [[nodiscard]] std::size_t suppress(std::size_t first, std::size_t last, std::int64_t most) const {
    return suppress_overlaps(boxes_, keys_, chosen_ + first, last - first, static_cast<std::size_t>(most),
                             p_.layer.overlap_threshold);
  }

  void report(std::size_t row, std::size_t box, std::size_t label) const {
    std::memcpy(io_.output<float>(0) + 4 * row, &boxes_[box], sizeof(Box));
    io_.output<float>(1)[row] = static_cast<float>(label);
    io_.output<float>(2)[row] = scores_of(box)[label];
  }

  [[nodiscard]] std::size_t best_class() const {
    std::size_t count = 0;
    for (std::size_t box = 0; box < p_.boxes; ++box) {
      consider(box, *std::max_element(scores_of(box), scores_of(box) + p_.classes), count);
    }
    count = suppress(0, count, p_.layer.max_detections);
    const auto rows_each = static_cast<std::size_t>(p_.layer.classes_per_detection);
    const std::size_t labels = std::min(rows_each, p_.classes);
    for (std::size_t i = 0; i < count; ++i) {
      load_keys(DType::Float32, scores_of(chosen_[i]), 0, 1, p_.classes, true, keys_);
      sort_all_rows(keys_, 1, order_, p_.classes, labels);
      for (std::size_t rank = 0; rank < labels; ++rank) {
        report(i * rows_each + rank, chosen_[i], order_[rank]);
      }
    }
    return count;
  }

  [[nodiscard]] std::size_t each_class() const {
    std::size_t total = 0;
    for (std::size_t label = 0; label < p_.classes; ++label) {
      std::size_t count = total;
      for (std::size_t box = 0; box < p_.boxes; ++box) {
        consider(box, scores_of(box)[label], count);
      }
      for (std::size_t kept = suppress(total, count, p_.layer.detections_per_class); kept > 0; --kept, ++total) {
        chosen_[total] = chosen_[total] * p_.classes + label;
      }
    }
    for (std::size_t i = 0; i < total; ++i) {
      keys_[i] = ~order_key(scores_of(chosen_[i] / p_.classes)[chosen_[i] % p_.classes]);
    }
    const std::size_t count = std::min(total, static_cast<std::size_t>(p_.layer.max_detections));
    sort_all_rows(keys_, 1, order_, total, count);
    for (std::size_t i = 0; i < count; ++i) {
      report(i, chosen_[order_[i]] / p_.classes, chosen_[order_[i]] % p_.classes);
    }
    return count;
  }

  const Params& p_;
  const Operands& io_;
  std::uint64_t* keys_;
  std::size_t* chosen_;
  std::size_t* order_;
  Box* boxes_;
};

}  // namespace detail

template <class Backend>
struct Kernel<DetectionPostProcess, Backend> : detail::DetectionKernel {};

}  // namespace inlay
