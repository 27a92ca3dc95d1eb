"""Quantizes a detector of the DETR family to int8, and counts the detections that it keeps on other photographs.

The model is what `onnxsmith export facebook/detr-resnet-50` writes. Pictures are crops of scikit-image's photographs.
"""

from __future__ import annotations

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
import skimage.transform
from inference import load

CALIBRATION = ("coffee", "hubble_deep_field", "immunohistochemistry", "chelsea")
HELD_OUT = ("astronaut", "camera", "rocket", "clock")
IMAGENET_MEAN, IMAGENET_DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def pictures(names: tuple[str, ...], count: int, side: int) -> Iterator[Any]:
    random = np.random.default_rng(0)
    for number in range(count):
        whole = np.atleast_3d(getattr(skimage.data, names[number % len(names)])())
        length = int(min(whole.shape[:2]) * random.uniform(0.7, 1))
        top, left = (random.integers(size - length + 1) for size in whole.shape[:2])
        crop = skimage.transform.resize(whole[top : top + length, left : left + length], (side, side))
        yield ((crop - IMAGENET_MEAN) / IMAGENET_DEVIATION).transpose(2, 0, 1)[None].astype(np.float32)


def feeds_for(session: Any, picture: Any) -> dict[str, Any]:
    known = {"pixel_values": picture, "pixel_mask": np.ones_like(picture[:, 0], np.int64)}
    return {each.name: known[each.name] for each in session.get_inputs()}


def detections(logits: Any, boxes: Any, least_score: float) -> list[tuple[int, Any]]:
    """The class and the corners of each. The last class stands for no object."""
    scores = np.exp(logits[0] - logits[0].max(1, keepdims=True))
    scores = (scores / scores.sum(1, keepdims=True))[:, :-1]
    return [
        (row.argmax(), np.array([box[:2] - box[2:] / 2, box[:2] + box[2:] / 2]))
        for row, box in zip(scores, boxes[0], strict=True)
        if row.max() > least_score
    ]


def overlap(a: Any, b: Any) -> float:
    common = (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])).clip(0).prod()
    return float(common / ((a[1] - a[0]).prod() + (b[1] - b[0]).prod() - common))


def confirmed(outputs: list[Any], others: list[Any]) -> list[bool]:
    """For each sure detection, whether the other model has it too."""
    candidates = detections(others[0], others[1], least_score=0.6)
    return [
        any(label == other and overlap(box, place) > 0.7 for other, place in candidates)
        for label, box in detections(outputs[0], outputs[1], least_score=0.8)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--onnxsmith", type=Path, default="onnxsmith")
    parser.add_argument("--side", type=int, default=512, help="of each picture, in pixels")
    args = parser.parse_args()
    original = load(args.model)[0]
    with tempfile.TemporaryDirectory() as scratch:
        data, result = Path(scratch, "data"), Path(scratch, "int8.onnx")
        data.mkdir()
        for number, picture in enumerate(pictures(CALIBRATION, 24, args.side)):
            np.savez(data / f"{number:02}.npz", **feeds_for(original, picture))
        words = [args.onnxsmith, "optimize", args.model, "-o", result, "--precision=int8", "--data", data]
        subprocess.run(words, check=True)
        quantized = load(result)[0]

    kept: list[bool] = []
    real: list[bool] = []
    speeds = []
    for picture in pictures(HELD_OUT, 16, args.side):
        outputs, seconds = [], []
        for session in (original, quantized):
            start = time.perf_counter()
            outputs.append(session.run(["logits", "pred_boxes"], feeds_for(session, picture)))
            seconds.append(time.perf_counter() - start)
        speeds.append(seconds[0] / seconds[1])
        kept += confirmed(outputs[0], outputs[1])
        real += confirmed(outputs[1], outputs[0])
    print(f"{np.median(speeds):.2f} times as fast; keeps {sum(kept)} of {len(kept)} detections", end="; ")
    print(f"{sum(real)} of its own {len(real)} are in the original")


if __name__ == "__main__":
    main()
