"""Drives Rockchip's rknn-toolkit2, which lives in an environment of its own."""
