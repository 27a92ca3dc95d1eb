"""Converts Keras models for sweep.py: make_keras.py FOLDER. Needs tensorflow, tf_keras and tf2onnx."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf2onnx
import tf_keras as keras
from tf_keras import layers

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
keras.utils.set_random_seed(0)
numbers = np.random.default_rng(0)


def save(name, model, shape, example, opset=15):
    if isinstance(model, list):
        model = keras.Sequential([keras.Input(shape[1:], dtype=example.dtype), *model])
    # Untrained normalizations would let the signal die away.
    for layer in model.submodules:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0
    model(example, training=True)
    signature = [tf.TensorSpec(shape, example.dtype, "x")]
    tf2onnx.convert.from_function(tf.function(model), signature, opset, output_path=str(folder / f"{name}.onnx"))
    (folder / f"{name}.judge").mkdir(exist_ok=True)
    np.savez(folder / f"{name}.judge/0.npz", x=example[:2])


def floats(*shape):
    return numbers.standard_normal(shape, np.float32)


tokens = numbers.integers(0, 200, (4, 12), np.int32)
for name, recurrent in {
    "lstm": layers.LSTM(64),
    "bilstm": layers.Bidirectional(layers.LSTM(64, return_sequences=True)),
    "gru": layers.GRU(64, return_sequences=True),
    "rnn": layers.SimpleRNN(64),
    "cells": layers.RNN([layers.LSTMCell(64), layers.GRUCell(64)]),
}.items():
    save(name, [layers.Embedding(200, 64), recurrent, layers.Dense(32)], (None, None), tokens)
masked = [layers.Embedding(200, 64, mask_zero=True), layers.LSTM(64, return_sequences=True), layers.Dense(32)]
save("masked_lstm", masked, (None, None), tokens)
save("conv_lstm", [layers.ConvLSTM2D(8, 3, padding="same")], (None, None, 8, 8, 3), floats(2, 4, 8, 8, 3))
text = [layers.Embedding(200, 64), layers.Conv1D(64, 3, padding="causal"), layers.GlobalMaxPool1D(), layers.Dense(8)]
save("conv1d", text, (None, None), tokens, 11)

picture = [layers.Conv2D(16, 3), layers.PReLU(shared_axes=[1, 2]), layers.ZeroPadding2D(), layers.Conv2D(16, 3)]
picture += [layers.Activation("selu"), layers.Cropping2D(1), layers.SeparableConv2D(16, 3), layers.UpSampling2D()]
picture += [layers.Conv2DTranspose(8, 3, 2, "same"), layers.MaxPool2D(), layers.Softmax()]
save("layers", picture, (None, None, None, 3), floats(2, 24, 24, 3), 13)
for name in ("MobileNetV2", "MobileNetV3Small", "DenseNet121"):
    model = getattr(keras.applications, name)(weights=None, input_shape=(96, 96, 3), classifier_activation=None)
    save(name, model, (None, 96, 96, 3), floats(16, 96, 96, 3))

start = keras.Input((None, 64))
mixed = layers.LayerNormalization()(start + layers.MultiHeadAttention(4, 16)(start, start, use_causal_mask=True))
block = keras.Model(start, layers.Dense(64)(tf.nn.gelu(layers.Dense(128)(mixed), approximate=True)))
save("attention", block, (None, None, 64), floats(2, 9, 64))

start = keras.Input((None,))
power = tf.abs(tf.signal.stft(start, 256, 128)) ** 2
bank = layers.Dense(32, use_bias=False, weights=[tf.signal.linear_to_mel_weight_matrix(32, 129, 16000).numpy()])
save("spectrum", keras.Model(start, layers.Dense(16)(tf.math.log(bank(power) + 1e-6))), (1, 4096), floats(1, 4096))
