// DetectionOutput: decodes the boxes that score high enough, and suppresses overlaps within each class.
#pragma once

#include <array>
#include <cmath>

#include "inlay/kernels/detection/suppression.hpp"
#include "inlay/layers/detection_output.hpp"

namespace inlay {
namespace detail {

struct DetectionOutputKernel {
  struct Params {
    DetectionOutput layer;
    std::size_t images;
    std::size_t priors;
    std::size_t classes;
  };

  [[gnu::cold]] static Status configure(const DetectionOutput& layer, Setup& setup, Params& p) {
    p = {layer, setup.shape(0).count(0, 1), setup.shape(2).count(2) / 4, static_cast<std::size_t>(layer.classes)};
    const std::size_t scores = p.priors * p.classes;
    setup.request_scratch(scores * sizeof(std::uint64_t) + p.priors * sizeof(Box) +
                          p.images * scores * sizeof(std::size_t));
    return setup.require_float32();
  }

  /// A detection is a number: (image * classes + class) * priors + prior.
  static Fault run(const Params& p, const Operands& io) {
    const std::size_t per_image = p.classes * p.priors;
    auto* keys = io.scratch<std::uint64_t>();
    auto* boxes = reinterpret_cast<Box*>(keys + per_image);
    auto* found = reinterpret_cast<std::size_t*>(boxes + p.priors);
    std::size_t total = 0;
    for (std::size_t image = 0; image < p.images && per_image > 0; ++image) {
      std::size_t* first = found + total;
      std::size_t count = 0;
      for (std::size_t label = 0; label < p.classes; ++label) {
        if (static_cast<std::int64_t>(label) != p.layer.background) {
          count += detect_class(p, io, image, label, keys, boxes, first + count);
        }
      }
      const std::size_t most = at_most(count, p.layer.max_detections);
      sort_rows(keys, 1, first, count, most);
      for (std::size_t i = 0; i < most; ++i) {
        found[total++] += image * per_image;
      }
    }
    return report(p, io, found, total);
  }

 private:
  static std::size_t at_most(std::size_t count, std::int64_t limit) {
    return limit < 0 ? count : static_cast<std::size_t>(std::min(static_cast<std::int64_t>(count), limit));
  }

  static float score(const Params& p, const Operands& io, std::size_t image, std::size_t label, std::size_t prior) {
    return io.input<float>(1)[(image * p.priors + prior) * p.classes + label];
  }

  [[gnu::noinline]] static Box decode(const Params& p, const Operands& io, std::size_t image, std::size_t label,
                                      std::size_t prior) {
    const std::size_t cell = image * p.priors + prior;
    const float* offsets = io.input<float>(0) + 4 * (p.layer.shared_boxes ? cell : cell * p.classes + label);
    const float* corners = io.input<float>(2) + 4 * prior;
    const auto offset = [&](std::size_t i) {
      return offsets[i] * (p.layer.use_variances ? corners[4 * p.priors + i] : 1);
    };
    std::array<float, 4> box{};
    for (std::size_t i = 0; i < 4; ++i) {
      const std::size_t axis = i % 2;
      const float size = corners[axis + 2] - corners[axis];
      if (p.layer.coding == BoxCoding::CenterSize) {
        const float center = (corners[axis] + corners[axis + 2]) / 2 + offset(axis) * size;
        box[i] = center + std::exp(offset(axis + 2)) * size * (i < 2 ? -0.5F : 0.5F);
      } else {
        box[i] = corners[i] + offset(i) * (p.layer.coding == BoxCoding::CornerSize ? size : 1);
      }
      box[i] = p.layer.clip ? std::clamp(box[i], 0.0F, 1.0F) : box[i];
    }
    return {box[1], box[0], box[3], box[2]};
  }

  /// Lists the survivors as class * priors + prior, which also indexes their keys. Returns their number.
  static std::size_t detect_class(const Params& p, const Operands& io, std::size_t image, std::size_t label,
                                  std::uint64_t* all_keys, Box* boxes, std::size_t* list) {
    std::uint64_t* keys = all_keys + label * p.priors;
    std::size_t count = 0;
    for (std::size_t prior = 0; prior < p.priors; ++prior) {
      if (const float value = score(p, io, image, label, prior); value > p.layer.score_threshold) {
        keys[prior] = ~order_key(value);
        list[count++] = prior;
      }
    }
    const std::size_t candidates = at_most(count, p.layer.candidates);
    sort_rows(keys, 1, list, count, candidates);
    for (std::size_t i = 0; i < candidates; ++i) {
      boxes[list[i]] = decode(p, io, image, label, list[i]);
    }
    count = suppress_overlaps(boxes, keys, list, candidates, candidates, p.layer.overlap_threshold);
    for (std::size_t i = 0; i < count; ++i) {
      list[i] += label * p.priors;
    }
    return count;
  }

  static Fault report(const Params& p, const Operands& io, const std::size_t* found, std::size_t total) {
    const std::size_t rows = total == 0 ? p.images : total;
    void* data = nullptr;
    const Fault fault = io.allocate_output(0, {1, 1, static_cast<std::int64_t>(rows), 7}, data);
    for (std::size_t i = 0; !fault && i < rows; ++i) {
      std::array<float, 7> row{static_cast<float>(i), -1, -1, -1, -1, -1, -1};
      if (total > 0) {
        const std::size_t prior = found[i] % p.priors;
        const std::size_t label = found[i] / p.priors % p.classes;
        const std::size_t image = found[i] / p.priors / p.classes;
        const Box box = decode(p, io, image, label, prior);
        row = {static_cast<float>(image),
               static_cast<float>(label),
               score(p, io, image, label, prior),
               box.left,
               box.top,
               box.right,
               box.bottom};
      }
      std::copy(row.begin(), row.end(), static_cast<float*>(data) + 7 * i);
    }
    return fault;
  }
};

}  // namespace detail

template <class Backend>
struct Kernel<DetectionOutput, Backend> : detail::DetectionOutputKernel {};

}  // namespace inlay
