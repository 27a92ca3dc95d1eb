"""Runs a model in Rockchip's simulator, in the toolkit's Python: once for each line of input, on feeds.npz."""

import sys

import numpy as np
from rknn.api import RKNN

toolkit = None
for _ in sys.stdin:
    feeds = dict(np.load("feeds.npz"))
    if not toolkit:
        # The simulator takes no .rknn file, only a model that was built in its process.
        toolkit = RKNN()
        toolkit.config(target_platform="rk3588")
        shapes = [list(each.shape) for each in feeds.values()]
        assert not toolkit.load_onnx(sys.argv[1], inputs=list(feeds), input_size_list=shapes)
        assert not toolkit.build(do_quantization=False)
        assert not toolkit.init_runtime()
    np.savez("results.npz", *toolkit.inference(list(feeds.values()), data_format=["nchw"] * len(feeds)))
    print("\nanswered", flush=True)
