"""Neural-network inference on ONNX, TFLite, Caffe, Arm NN and .inlay models.

>>> net = inlay.Network("model.onnx")
>>> scores = net.run({"image": image})["scores"]
"""

from inlay import _inlay
from inlay._files import convert
from inlay._inlay import Error
from inlay._network import Binding, Network, StepProfile
from inlay._quantize import LayerError, QuantizeReport, quantize, quantize_weights

__version__ = _inlay.version
__all__ = [
    "Binding",
    "Error",
    "LayerError",
    "Network",
    "QuantizeReport",
    "StepProfile",
    "convert",
    "quantize",
    "quantize_weights",
]
