import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import run, save
from PIL import Image

ROWS, COLUMNS = np.mgrid[:40, :60]
PIXELS = np.stack([ROWS * 6, COLUMNS * 4, (ROWS + COLUMNS) * 2], -1).astype(np.uint8)


def seen(declared, data, *flags, status=0):
    """What a model with this input is fed, for each set."""
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g ({declared} x) => ({declared} y) {{ y = Identity(x) }}'
    )
    done = run("run", save(model, "m.onnx"), "--data", data, "-o", "out", "--overwrite", *flags, status=status)
    return (
        done.stderr
        if status
        else [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in sorted(Path("out").glob("*/input_0.pb"))]
    )


def test_a_picture_takes_the_layout_and_type_of_its_input():
    Image.fromarray(PIXELS).convert("RGBA").save("a.png")
    np.testing.assert_array_equal(seen("uint8[2,H,W,3]", "a.png")[0], [PIXELS, PIXELS])
    np.testing.assert_allclose(seen("float[3,H,W]", "a.png")[0], PIXELS.transpose(2, 0, 1) / 255, atol=1e-6)
    np.testing.assert_allclose(seen("uint8[N,1,40,60]", "a.png")[0][0, 0], Image.open("a.png").convert("L"), atol=1)


@pytest.mark.parametrize("flags", ["--mean 102,127.5,153 --std 51", "--mean 0.4,0.5,0.6 --std 0.2"])
@pytest.mark.parametrize("size", [(17, 25), (90, 70)])
def test_it_is_resized_and_normalised_as_by_pillow(flags, size):
    Image.fromarray(PIXELS).save("a.JPG")
    wanted = (np.asarray(Image.open("a.JPG").resize(size[::-1], Image.Resampling.BILINEAR)) - [102, 127.5, 153]) / 51
    got = seen(f"float[1,3,{size[0]},{size[1]}]", "a.JPG", *flags.split())[0][0].transpose(1, 2, 0)
    np.testing.assert_allclose(got, wanted, atol=1.5 / 51)


def test_lists_and_folders_give_one_set_for_each_picture():
    Path("my data").mkdir()
    for name in ("a.png", "b c.jpeg"):
        Image.fromarray(PIXELS).save(Path("my data", name))
    Path("my data/dataset.txt").write_bytes(b"\xef\xbb\xbf./a.png \r\n\r\nb c.jpeg\r\n")
    assert [len(seen("float[1,3,8,8]", data)) for data in ("my data", "my data/dataset.txt")] == [2, 2]
    Path("my data/DATASET.TXT").write_text("a.png")
    assert len(seen("float[1,3,8,8]", "my data/DATASET.TXT")) == 1
    Path("my data/dataset.txt").write_text("a.png\ngone.png")
    assert "dataset.txt, line 2" in seen("float[1,3,8,8]", "my data/dataset.txt", status=2)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_what_cannot_be_used_is_named(name):
    Image.fromarray(PIXELS).save(name)
    assert "has 4 channels" in seen("float[1,4,8,8]", name, status=2)
    assert "one for each of 3" in seen("float[1,3,8,8]", name, "--mean", "1,2", status=2)
    Path(name).write_bytes(Path(name).read_bytes()[:-60])
    assert name in seen("float[1,3,8,8]", name, status=2)


def test_a_photograph_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).save("a.png", exif=exif)
    np.testing.assert_array_equal(seen("uint8[1,H,W,3]", "a.png")[0], [PIXELS])


@pytest.mark.parametrize("mode", ["CMYK", "P", "I;16"])
def test_other_colour_spaces_keep_their_brightness(mode):
    grey = Image.fromarray(PIXELS).convert("L")
    (Image.fromarray(np.asarray(grey, np.uint16) * 257) if mode == "I;16" else grey.convert(mode)).save("a.tif")
    np.testing.assert_allclose(seen("uint8[1,H,W,3]", "a.tif")[0][0, ..., 1], grey, atol=1)


def test_the_processor_beside_the_model_resizes_crops_and_normalises():
    Image.fromarray(PIXELS).save("a.png")
    settings = {"image_processor_type": "CLIPImageProcessor", "size": 20, "crop_size": 16, "image_std": [0.5] * 3}
    Path("preprocessor_config.json").write_text(json.dumps(settings | {"image_mean": [0.25] * 3}))
    middle = np.asarray(Image.open("a.png").resize((30, 20), Image.Resampling.BICUBIC))[2:18, 7:23]
    np.testing.assert_allclose(seen("float[N,H,W,3]", "a.png")[0], [(middle / 255 - 0.25) / 0.5], atol=1e-6)
    np.testing.assert_array_equal(seen("uint8[N,H,W,3]", "a.png")[0], [middle])
    assert seen("float[N,3,8,8]", "a.png")[0].shape == (1, 3, 8, 8)

    Path("preprocessor_config.json").write_text(json.dumps({"image_processor_type": "OddImageProcessor"}))
    assert "OddImageProcessor" in run("compare", "m.onnx", "m.onnx", "--data", "a.png").stderr
    np.testing.assert_array_equal(seen("float[N,H,W,3]", "a.png", "--mean", "0")[0], [PIXELS])
