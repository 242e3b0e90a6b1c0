// Caffe's messages, as far as inference needs them. They are built from a table at run time, so nothing needs protoc.
#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>

#include <memory>
#include <sstream>
#include <string>

namespace inlay::detail::caffe {

namespace protobuf = google::protobuf;

/// A message's name, then number:name:type for each field. A * marks a repeated field, and A|B=5|C is an enum.
/// Any field of an Ignored message is accepted: those configure training only. Forks disagree on the numbers of their
/// own fields, so those have numbers from 5000, which makes them known in text alone.
inline constexpr const char* schema_table = R"(
Ignored
Net 1:name:string 2:layers:OldLayer* 3:input:string* 4:input_dim:int* 5:force_backward:bool 6:state:State
  7:debug_info:bool 8:input_shape:Shape* 100:layer:Layer*
State 1:phase:TRAIN|TEST 2:level:int 3:stage:string*
Rule 1:phase:TRAIN|TEST 2:min_level:int 3:max_level:int 4:stage:string* 5:not_stage:string*
Shape 1:dim:long*
Blob 1:num:int 2:channels:int 3:height:int 4:width:int 5:data:float* 6:diff:float* 7:shape:Shape 8:double_data:double*
  9:double_diff:double*
Share 1:name:string 2:share_mode:STRICT|PERMISSIVE 3:lr_mult:float 4:decay_mult:float
Layer 1:name:string 2:type:string 3:bottom:string* 4:top:string* 5:loss_weight:float* 6:param:Share* 7:blobs:Blob*
  8:include:Rule* 9:exclude:Rule* 10:phase:TRAIN|TEST 11:propagate_down:bool* 100:transform_param:Ignored
  101:loss_param:Ignored 102:accuracy_param:Ignored 103:argmax_param:ArgMax 104:concat_param:Concat
  106:convolution_param:Convolution 107:data_param:Ignored 108:dropout_param:Dropout 110:eltwise_param:Eltwise
  111:exp_param:Exp 117:inner_product_param:InnerProduct 118:lrn_param:Lrn 119:memory_data_param:MemoryData
  120:mvn_param:Mvn 121:pooling_param:Pooling 122:power_param:Power 123:relu_param:Relu 124:sigmoid_param:Ignored
  125:softmax_param:Softmax 126:slice_param:Slice 127:tanh_param:Ignored 128:threshold_param:Threshold
  131:prelu_param:Prelu 132:spp_param:Spp 133:reshape_param:Reshape 134:log_param:Exp 135:flatten_param:Flatten
  136:reduction_param:Reduction 137:embed_param:Embed 138:tile_param:Tile 139:batch_norm_param:BatchNorm
  140:elu_param:Elu 141:bias_param:Bias 142:scale_param:Scale 143:input_param:Input 144:crop_param:Crop
  145:parameter_param:Parameter 146:recurrent_param:Recurrent 147:swish_param:Swish 148:clip_param:Clip
  202:permute_param:Permute 203:prior_box_param:PriorBox 204:detection_output_param:DetectionOutput
  206:norm_param:Normalize 5000:shuffle_channel_param:ShuffleChannel 5001:upsample_param:Upsample
  5002:interp_param:Interp
OldLayer 1:layer:Ignored 2:bottom:string* 3:top:string* 4:name:string
  5:type:NONE|ACCURACY|BNLL|CONCAT|CONVOLUTION|DATA|DROPOUT|EUCLIDEAN_LOSS|FLATTEN|HDF5_DATA|HDF5_OUTPUT|IM2COL|
  IMAGE_DATA|INFOGAIN_LOSS|INNER_PRODUCT|LRN|MULTINOMIAL_LOGISTIC_LOSS|POOLING|RELU|SIGMOID|SOFTMAX|SOFTMAX_LOSS|SPLIT|
  TANH|WINDOW_DATA|ELTWISE|POWER|SIGMOID_CROSS_ENTROPY_LOSS|HINGE_LOSS|MEMORY_DATA|ARGMAX|THRESHOLD|DUMMY_DATA|SLICE|
  MVN|ABSVAL|SILENCE|CONTRASTIVE_LOSS|EXP|DECONVOLUTION
  6:blobs:Blob* 7:blobs_lr:float* 8:weight_decay:float* 9:concat_param:Concat 10:convolution_param:Convolution
  11:data_param:Ignored 12:dropout_param:Dropout 17:inner_product_param:InnerProduct 18:lrn_param:Lrn
  19:pooling_param:Pooling 21:power_param:Power 22:memory_data_param:MemoryData 23:argmax_param:ArgMax
  24:eltwise_param:Eltwise 25:threshold_param:Threshold 27:accuracy_param:Ignored 30:relu_param:Relu
  31:slice_param:Slice 32:include:Rule* 33:exclude:Rule* 34:mvn_param:Mvn 35:loss_weight:float*
  36:transform_param:Ignored 37:tanh_param:Ignored 38:sigmoid_param:Ignored 39:softmax_param:Softmax 41:exp_param:Exp
  42:loss_param:Ignored 1001:param:string* 1002:blob_share_mode:STRICT|PERMISSIVE*
ArgMax 1:out_max_val:bool 2:top_k:int 3:axis:int
BatchNorm 1:use_global_stats:bool 2:moving_average_fraction:float 3:eps:float
Bias 1:axis:int 2:num_axes:int 3:filler:Ignored
Clip 1:min:float 2:max:float
Concat 1:concat_dim:int 2:axis:int
Convolution 1:num_output:int 2:bias_term:bool 3:pad:int* 4:kernel_size:int* 5:group:int 6:stride:int*
  7:weight_filler:Ignored 8:bias_filler:Ignored 9:pad_h:int 10:pad_w:int 11:kernel_h:int 12:kernel_w:int 13:stride_h:int
  14:stride_w:int 15:engine:DEFAULT|CAFFE|CUDNN 16:axis:int 17:force_nd_im2col:bool 18:dilation:int*
Crop 1:axis:int 2:offset:int*
Dropout 1:dropout_ratio:float 5000:scale_train:bool
Eltwise 1:operation:PROD|SUM|MAX 2:coeff:float* 3:stable_prod_grad:bool
Elu 1:alpha:float
Embed 1:num_output:int 2:input_dim:int 3:bias_term:bool 4:weight_filler:Ignored 5:bias_filler:Ignored
Exp 1:base:float 2:scale:float 3:shift:float
Flatten 1:axis:int 2:end_axis:int
InnerProduct 1:num_output:int 2:bias_term:bool 3:weight_filler:Ignored 4:bias_filler:Ignored 5:axis:int 6:transpose:bool
Input 1:shape:Shape*
Interp 1:height:int 2:width:int 3:zoom_factor:int 4:shrink_factor:int 5:pad_beg:int 6:pad_end:int
Lrn 1:local_size:int 2:alpha:float 3:beta:float 4:norm_region:ACROSS_CHANNELS|WITHIN_CHANNEL 5:k:float
  6:engine:DEFAULT|CAFFE|CUDNN
MemoryData 1:batch_size:int 2:channels:int 3:height:int 4:width:int
Mvn 1:normalize_variance:bool 2:across_channels:bool 3:eps:float
Parameter 1:shape:Shape
Pooling 1:pool:MAX|AVE|STOCHASTIC 2:kernel_size:int 3:stride:int 4:pad:int 5:kernel_h:int 6:kernel_w:int 7:stride_h:int
  8:stride_w:int 9:pad_h:int 10:pad_w:int 11:engine:DEFAULT|CAFFE|CUDNN 12:global_pooling:bool 13:round_mode:CEIL|FLOOR
  5000:ceil_mode:bool
Power 1:power:float 2:scale:float 3:shift:float
Prelu 1:filler:Ignored 2:channel_shared:bool
Recurrent 1:num_output:int 2:weight_filler:Ignored 3:bias_filler:Ignored 4:debug_info:bool 5:expose_hidden:bool
Reduction 1:operation:SUM=1|ASUM|SUMSQ|MEAN 2:axis:int 3:coeff:float
Relu 1:negative_slope:float 2:engine:DEFAULT|CAFFE|CUDNN
Reshape 1:shape:Shape 2:axis:int 3:num_axes:int
Scale 1:axis:int 2:num_axes:int 3:filler:Ignored 4:bias_term:bool 5:bias_filler:Ignored
ShuffleChannel 1:group:int
Slice 1:slice_dim:int 2:slice_point:int* 3:axis:int
Softmax 1:engine:DEFAULT|CAFFE|CUDNN 2:axis:int
Spp 1:pyramid_height:int 2:pool:MAX|AVE|STOCHASTIC 6:engine:DEFAULT|CAFFE|CUDNN
Swish 1:beta:float
Threshold 1:threshold:float
Tile 1:axis:int 2:tiles:int
Upsample 1:scale:float
DetectionOutput 1:num_classes:int 2:share_location:bool 3:background_label_id:int 4:nms_param:Nms
  5:save_output_param:Ignored 6:code_type:CORNER=1|CENTER_SIZE|CORNER_SIZE 7:keep_top_k:int
  8:variance_encoded_in_target:bool 9:confidence_threshold:float 10:visualize:bool 11:visualize_threshold:float
  12:save_file:string 5000:clip:bool
Nms 1:nms_threshold:float 2:top_k:int 3:eta:float
Normalize 1:across_spatial:bool 2:scale_filler:Ignored 3:channel_shared:bool 4:eps:float
Permute 1:order:int*
PriorBox 1:min_size:float* 2:max_size:float* 3:aspect_ratio:float* 4:flip:bool 5:clip:bool 6:variance:float*
  7:img_size:int 8:img_h:int 9:img_w:int 10:step:float 11:step_h:float 12:step_w:float 13:offset:float
)";

class Schema {
 public:
  Schema() {
    protobuf::FileDescriptorProto file;
    file.set_name("caffe.proto");
    std::istringstream words(schema_table);
    for (std::string word; words >> word;) {
      for (std::string more; word.ends_with('|') && words >> more;) {
        word += more;
      }
      if (word.find(':') == std::string::npos) {
        file.add_message_type()->set_name(word);
      } else {
        add_field(word, *file.mutable_message_type(file.message_type_size() - 1));
      }
    }
    net_ = pool_.BuildFile(file)->FindMessageTypeByName("Net");
  }

  /// The schema must outlive it.
  std::unique_ptr<protobuf::Message> new_net() {
    return std::unique_ptr<protobuf::Message>(factory_.GetPrototype(net_)->New());
  }

 private:
  using Field = protobuf::FieldDescriptorProto;

  static void add_field(const std::string& word, protobuf::DescriptorProto& message) {
    const std::size_t name = word.find(':') + 1;
    const std::size_t type_start = word.rfind(':') + 1;
    const std::string type = word.substr(type_start, word.find('*') - type_start);
    Field& field = *message.add_field();
    field.set_number(std::stoi(word));
    field.set_name(word.substr(name, type_start - 1 - name));
    field.set_label(word.ends_with('*') ? Field::LABEL_REPEATED : Field::LABEL_OPTIONAL);
    for (const auto& [spelling, scalar] : {std::pair{"int", Field::TYPE_INT32},
                                           {"long", Field::TYPE_INT64},
                                           {"float", Field::TYPE_FLOAT},
                                           {"double", Field::TYPE_DOUBLE},
                                           {"bool", Field::TYPE_BOOL},
                                           {"string", Field::TYPE_BYTES}}) {
      if (type == spelling) {
        field.set_type(scalar);
        return;
      }
    }
    field.set_type_name(type.find('|') == std::string::npos ? type : add_enum(field.name() + "_choice", type, message));
  }

  static std::string add_enum(const std::string& name, const std::string& choices, protobuf::DescriptorProto& message) {
    protobuf::EnumDescriptorProto& type = *message.add_enum_type();
    type.set_name(name);
    std::istringstream items(choices);
    int number = 0;
    for (std::string item; std::getline(items, item, '|'); ++number) {
      const std::size_t equals = item.find('=');
      number = equals == std::string::npos ? number : std::stoi(item.substr(equals + 1));
      type.add_value()->set_name(item.substr(0, equals));
      type.mutable_value(type.value_size() - 1)->set_number(number);
    }
    return name;
  }

  protobuf::DescriptorPool pool_;
  protobuf::DynamicMessageFactory factory_;
  const protobuf::Descriptor* net_ = nullptr;
};

}  // namespace inlay::detail::caffe
