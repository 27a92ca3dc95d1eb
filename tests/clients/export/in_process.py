from onnxsmith._export import run

USUAL = {"lora": "", "lora_scale": 1, "clip_skip": 0, "task": "", "trust_remote_code": False}


def export(source, output="out", only="", **settings):
    """In this process, which has PyTorch loaded already."""
    return run.export(str(source), output, [only], **USUAL | settings)
