"""Synthetic inputs that need no download, and are the same on every run."""

from __future__ import annotations

from typing import Any

import numpy as np

PROMPTS = ["a photograph of a red boat on a calm lake at sunrise, with mountains and forest behind it", "a cat"]


def picture(height: int, width: int) -> Any:
    """uint8 [height, width, 3]: a sky, a sun, hills and grain, from black to white."""
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    colours = np.stack([0.3 + 0.7 * y, 0.5 + 0.2 * y, 1 - 0.6 * y], -1)
    colours[np.hypot(x - 0.7, y - 0.3) < 0.12] = 1
    hills = y > 0.65 + 0.08 * np.sin(9 * x)
    colours[hills] = ((1 - y) * (1 + np.sin(60 * x * y)))[hills, None] * [0.3, 0.9, 0.2]
    return (np.clip(colours + np.random.default_rng(0).normal(0, 0.02, colours.shape), 0, 1) * 255).astype(np.uint8)


def speech(seconds: float, rate: int) -> Any:
    """A gliding voice-like tone in syllables."""
    time = np.arange(int(seconds * rate)) / rate
    phase = 2 * np.pi * np.cumsum(140 + 30 * np.sin(2 * time)) / rate
    voice = sum(np.sin(k * phase) / k for k in range(1, 12)) * np.sin(4 * np.pi * time) ** 2
    return (0.2 * voice + np.random.default_rng(0).normal(0, 0.003, time.shape)).astype(np.float32)
