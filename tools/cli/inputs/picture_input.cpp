#include "inputs/picture_input.hpp"

#include "inputs/shapes.hpp"
#include "reports/output.hpp"

namespace inlay::cli {
namespace {

bool counts_channels(std::int64_t extent) { return extent == 1 || extent == 3; }

/// "127.5", "1/255", or "(104, 117, 123)"
std::string per_channel_text(const std::vector<double>& values) {
  std::string list;
  for (const double value : values) {
    const bool small = value > 0 && value < 0.1;
    detail::append_item(list, detail::format(small ? "1/{}" : "{}", small ? 1 / value : value));
  }
  return values.size() > 1 ? "(" + list + ")" : list;
}

}  // namespace

PictureInput::PictureInput(const Model& model, const Port& port, const PictureOptions& options)
    : info_{model.graph.values[port.value].info.type, wanted_shape(model, port), port.quantization}, options_(options) {
  // An initial extent of 1 is only a placeholder, as TFLite writes one for each dynamic axis.
  const Shape declared = info_.shape;
  if (port.initial_shape && declared.ranked() && port.initial_shape->rank() == declared.rank()) {
    for (std::size_t axis = declared.rank() == 4 ? 1 : 0; axis < declared.rank(); ++axis) {
      if (declared[axis] == dynamic && (*port.initial_shape)[axis] > 1) {
        info_.shape[axis] = (*port.initial_shape)[axis];
      }
    }
  }
  find_axes(port.name, options.layout.empty() && model.is_caffe() ? "nchw" : options.layout);
  choose_range(port.name);
  notice("input '{}' takes {}", port.name, description());
  if (model.is_caffe() && channels_ == 3 && !options.bgr) {
    notice("most Caffe models were trained on BGR pictures with a mean taken off: see --bgr and --mean");
  }
}

void PictureInput::find_axes(const std::string& name, const std::string& layout) {
  Shape& shape = info_.shape;
  const std::string found = detail::format("input '{}' is {}", name, info_);
  const std::size_t rank = shape.ranked() ? shape.rank() : 0;
  const bool is_grey_matrix =
      rank == 2 && ((shape[0] > 1 && shape[1] > 1) || (shape[0] == dynamic && shape[1] == dynamic));
  if (is_grey_matrix) {
    return;
  }
  if (rank != 3 && rank != 4) {
    throw Error(ErrorCode::WrongArgument, found + ", which is not a picture's shape; give it a .npy file" +
                                              (shape.ranked() ? "" : ", or a shape with --shape"));
  }
  if (rank == 4 && shape[0] != 1 && shape[0] != dynamic) {
    throw Error(ErrorCode::WrongArgument,
                detail::format("{}, a batch of {}, but a picture is one; change that with --shape, or give a .npy file",
                               found, shape[0]));
  }
  // The first of three axes may as well be a batch of grey pictures.
  if (shape[0] == dynamic && (rank == 4 || (!counts_channels(shape[2]) && shape[2] != dynamic && layout != "nhwc"))) {
    shape[0] = 1;
  }
  const bool first = counts_channels(shape[rank - 3]) && layout != "nhwc";
  channels_last_ = counts_channels(shape[rank - 1]) && layout != "nchw";
  if (first && channels_last_) {
    throw UsageError(found + ", so its channels may be first or last: say which with --layout nchw or --layout nhwc");
  }
  if (!first && !channels_last_) {
    throw Error(ErrorCode::WrongArgument,
                detail::format("{}, but a picture needs 1 or 3 channels, {}{}", found,
                               layout.empty() ? "before or after its height and width" : "in the layout " + layout,
                               shape.is_static() ? "" : "; fix their number with --shape"));
  }
  channels_ = static_cast<std::size_t>(shape[channels_last_ ? rank - 1 : rank - 3]);
  height_axis_ = channels_last_ ? rank - 3 : rank - 2;
}

void PictureInput::choose_range(const std::string& name) {
  if (info_.type == DType::Bool || info_.shape.product() == 0) {
    throw Error(ErrorCode::WrongArgument, detail::format("input '{}' is {}, which holds no picture", name, info_));
  }
  for (const auto& [flag, values] : {std::pair("--mean", &options_.mean), std::pair("--scale", &options_.scale)}) {
    if (values->size() > 1 && values->size() != channels_) {
      throw UsageError(detail::format("{} has {} values, but input '{}' has {}", flag, values->size(), name,
                                      counted(channels_, "channel")));
    }
  }
  const auto is_fraction = [](double mean) { return mean > 0 && mean < 1; };
  if (!options_.mean.empty() && std::all_of(options_.mean.begin(), options_.mean.end(), is_fraction)) {
    notice("--mean is taken off pixels of 0 to 255, so a mean for pixels of 0 to 1 must be multiplied by 255");
  }
  const bool chosen = !options_.mean.empty() || !options_.scale.empty();
  stores_pixels_ = !chosen && is_integer(info_.type) && (size_of(info_.type) == 1 || !info_.quantization);
  if (options_.mean.empty()) {
    options_.mean = {stores_pixels_ && info_.type == DType::Int8 ? 128.0 : 0.0};
  }
  if (options_.scale.empty()) {
    options_.scale = {chosen || stores_pixels_ ? 1 : 1.0 / 255};
  }
}

std::string PictureInput::description() const {
  const std::string colours = channels_ == 1 ? "grey"
                                             : detail::format("{} with channels {}", options_.bgr ? "BGR" : "RGB",
                                                              channels_last_ ? "last" : "first");
  std::string size;
  for (const auto& [axis, word] : {std::pair(height_axis_ + 1, "wide"), std::pair(height_axis_, "high")}) {
    if (info_.shape[axis] != dynamic) {
      size += detail::format("{}{} {}", size.empty() ? "" : " and ", info_.shape[axis], word);
    }
  }
  size = size.empty() ? "at their own size (see --shape)"
                      : size + (options_.resize == "crop" ? " (else cropped and resized)" : " (else stretched)");
  std::string storage = is_float(info_.type) ? "" : detail::format(", stored as {}", info_.type);
  if (const Quantization& q = info_.quantization; q && !stores_pixels_) {
    storage += detail::format(" with scale {} and zero point {}", q.scale, q.zero_point);
  }
  return detail::format("pictures in {}, {}, as (pixel - {}) * {}{}", colours, size, per_channel_text(options_.mean),
                        per_channel_text(options_.scale), storage);
}

Tensor PictureInput::tensor_of(const Picture& picture) const {
  Shape shape = info_.shape;
  const auto settle = [&](std::size_t axis, std::size_t own) {
    shape[axis] = shape[axis] == dynamic ? static_cast<std::int64_t>(own) : shape[axis];
    return static_cast<std::size_t>(shape[axis]);
  };
  const std::size_t height = settle(height_axis_, picture.height());
  const std::size_t width = settle(height_axis_ + 1, picture.width());
  Tensor tensor = Tensor::allocate({info_.type, shape}).value();
  const std::vector<float> pixels = resized(picture, height, width, channels_, options_.resize == "crop");

  const Quantization q = info_.quantization && !stores_pixels_ ? info_.quantization : Quantization{1, 0};
  std::vector<double> values(pixels.size());
  for (std::size_t i = 0; i < height * width; ++i) {
    for (std::size_t c = 0; c < channels_; ++c) {
      const float pixel = pixels[i * channels_ + (options_.bgr ? channels_ - 1 - c : c)];
      const double real = (pixel - options_.mean[c % options_.mean.size()]) * options_.scale[c % options_.scale.size()];
      values[channels_last_ ? i * channels_ + c : c * height * width + i] =
          is_float(info_.type) ? real : std::round(real / q.scale) + q.zero_point;
    }
  }
  detail::convert_elements(DType::Float64, values.data(), info_.type, tensor.mutable_data(), values.size());

  // Rounding alone can overshoot the range by a step.
  std::size_t clipped = 0;
  for (std::size_t i = 0; is_integer(info_.type) && i < values.size(); ++i) {
    clipped += std::abs(tensor.real(i) - values[i]) > 1 ? 1 : 0;
  }
  if (clipped != 0) {
    notice("{} of a picture's {} values do not fit in {}, and are clipped: check --mean and --scale", clipped,
           values.size(), info_.type);
  }
  return tensor;
}

}  // namespace inlay::cli
