"""Runs ONNX Runtime's quantizer on one model: quantize_peer.py METHOD INPUT OUTPUT [--bits N] ..."""

from __future__ import annotations

import argparse
import logging

import onnx
from onnxruntime.quantization import matmul_nbits_quantizer as peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["default", "k_quant", "hqq"])
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--bits", type=int, default=4)
    parser.add_argument("--block-size", type=int, default=32)
    parser.add_argument("--asymmetric", action="store_true")
    parser.add_argument("--accuracy-level", type=int)
    args = parser.parse_args()
    logging.disable(logging.INFO)
    shared = {"bits": args.bits, "block_size": args.block_size}
    if args.method == "default":
        config = peer.DefaultWeightOnlyQuantConfig(
            is_symmetric=not args.asymmetric, accuracy_level=args.accuracy_level, **shared
        )
    else:
        config = peer.HQQWeightOnlyQuantConfig(**shared) if args.method == "hqq" else peer.KQuantWeightOnlyQuantConfig()
    quantizer = peer.MatMulNBitsQuantizer(
        onnx.load(args.input), accuracy_level=args.accuracy_level, algo_config=config, **shared
    )
    quantizer.process()
    quantizer.model.save_model_to_file(args.output, True)


if __name__ == "__main__":
    main()
