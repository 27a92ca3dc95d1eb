"""Sounds, as transformers' feature extractors for Whisper and wav2vec2 prepare them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from onnxsmith._errors import InputError
from onnxsmith._inputs.files import about
from onnxsmith._inputs.ports import Arrays, Port
from onnxsmith._inputs.processor import Processor, Settings

LONGEST_SECONDS = 30
SPECTRA, WAVES = "WhisperFeatureExtractor", "Wav2Vec2FeatureExtractor"


def settings_of(processor: Processor) -> Settings:
    settings = processor.for_media("feature_extractor")
    if "sampling_rate" not in settings:
        raise processor.missing("preprocessor_config.json with a sampling_rate")
    kind = settings.setdefault("feature_extractor_type", WAVES)
    if kind not in (SPECTRA, WAVES):
        raise InputError(
            f"{processor.folders[0]}: onnxsmith does not know what a {kind} does; save its tensors as .npz files"
        )
    return settings


def read_sound(file: Path, rate: int, seconds: float) -> Any:
    """Its start, in mono."""
    with file.open("rb") as stream:
        try:
            with soundfile.SoundFile(stream) as sound:
                # A second more, so that resampling does not meet an edge.
                frames = sound.read(int((seconds + 1) * sound.samplerate), "float32", always_2d=True)
                own_rate = sound.samplerate
        except soundfile.LibsndfileError as error:
            raise InputError(f"it is no WAV, FLAC, Ogg, MP3 or AIFF sound ({error.error_string.strip('.')})") from None
    if not len(frames) or not np.isfinite(frames).all():
        raise InputError("it holds no sound, or samples that are not numbers")
    wave = frames.mean(1)
    return (wave if own_rate == rate else soxr.resample(wave, own_rate, rate))[: int(seconds * rate)]


def mel_filters(bands: int, window: int, rate: int) -> Any:
    """Triangles of equal area up to 8 kHz, on Slaney's scale: linear below 1 kHz, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, bands + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))[:, None]
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    frequencies = np.linspace(0, rate // 2, window // 2 + 1)
    slopes = np.minimum((frequencies - low) / (peak - low), (high - frequencies) / (high - peak))
    return np.maximum(slopes, 0) * 2 / (high - low)


def log_mel_spectrum(wave: Any, settings: Settings) -> Any:
    window, hop = settings.get("n_fft", 400), settings.get("hop_length", 160)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(wave, window // 2, "reflect"), window)[::hop][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(window + 1)[:-1])) ** 2
    filters = mel_filters(settings.get("feature_size", 80), window, settings["sampling_rate"])
    levels = np.log10(np.maximum(filters @ power.T, 1e-10))
    return (np.maximum(levels, levels.max() - 8) + 4) / 4


def sound_for(file: Path, port: Port, settings: Settings) -> Arrays:
    """By purpose, repeated to fill the input's batch."""
    rate, is_spectrum = settings["sampling_rate"], settings["feature_extractor_type"] == SPECTRA
    hop = settings.get("hop_length", 160) if is_spectrum else 1
    fixed = (port.size(-1) or 0) * hop or (settings.get("chunk_length", 30) * rate if is_spectrum else 0)
    with about(file):
        wave = read_sound(file, rate, (fixed + 0.5) / rate if fixed else LONGEST_SECONDS)
    if not is_spectrum and settings.get("do_normalize", True):
        wave = (wave - wave.mean()) / np.sqrt(wave.var() + 1e-7)
    mask = np.arange(fixed or len(wave)) < len(wave)
    wave = np.pad(wave, (0, len(mask) - len(wave)))
    values = log_mel_spectrum(wave, settings) if is_spectrum else wave
    batch = port.size(0) or 1
    arrays = {"sound": values, "mask": mask[::hop], "lengths": mask[::hop].sum()}
    if port.shape is not None and len(port.shape) == values.ndim:
        return arrays
    arrays["sound"] = values.reshape((1,) * (len(port.shape or []) - 1 - values.ndim) + values.shape)
    return {purpose: np.repeat(each[None], batch, 0) for purpose, each in arrays.items()}
