"""Exports torchvision's detectors, with random weights, for sweep.py: make_detectors.py FOLDER."""

import sys
from pathlib import Path

import torch
from torchvision.models import detection

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
small = {"min_size": 160, "max_size": 224}
few = {**small, "rpn_post_nms_top_n_test": 50, "box_detections_per_img": 10}
for name, settings in {
    "ssdlite320_mobilenet_v3_large": {},
    "fasterrcnn_mobilenet_v3_large_320_fpn": few,
    "retinanet_resnet50_fpn": small,
    "fcos_resnet50_fpn": small,
    "maskrcnn_resnet50_fpn": few,
}.items():
    torch.manual_seed(0)
    model = getattr(detection, name)(weights=None, weights_backbone=None, num_classes=4, **settings)
    # Untrained normalizations would let the signal die away or explode.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            # Residual branches start small, as in training; otherwise the network is chaotic.
            layer.weight.data.fill_(0.3)
    pictures = [torch.nn.functional.interpolate(torch.randn(3, 3, n, n), 160, mode="bilinear") for n in (3, 8, 40, 160)]
    model.backbone.train()(3 * torch.cat(pictures))
    torch.onnx.export(
        model.eval(),
        ([torch.rand(3, 160, 200)],),
        folder / f"{name}.onnx",
        input_names=["image"],
        dynamic_axes={"image": {1: "height", 2: "width"}},
        opset_version=17,
        dynamo=False,
    )
