"""Raw files: texts from Python's manual, speech from espeak-ng, and scikit-learn's photographs."""

import json
import random
import re
import subprocess
from pydoc_data.topics import topics

import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

SPOKEN = [
    "The next train to London leaves in ten minutes from the other side of the station.",
    "It will rain in the morning, and the sun will come out later in the day.",
    "Please put the books back on the table when you have finished reading them.",
    "My brother bought a new car last week, but he does not like the colour.",
]


@pytest.fixture(scope="session")
def sentences():
    found = {
        " ".join(each.split()) for page in topics.values() for each in re.findall(r"[A-Z][A-Za-z ,\n]{50,300}\.", page)
    }
    return random.Random(0).sample(sorted(found), 96)


@pytest.fixture(scope="session")
def pairs(sentences):
    return [(" ".join(sentences[i // 8 * 8].split()[:7]), each) for i, each in enumerate(sentences)]


@pytest.fixture(scope="session")
def chats(sentences):
    return [
        [
            {"role": "user", "content": f"Explain: {sentences[i]}"},
            {"role": "assistant", "content": " ".join(sentences[i + 1 : i + 4])},
        ]
        for i in range(0, 64, 4)
    ]


@pytest.fixture(scope="session")
def files(tmp_path_factory, sentences, pairs, chats):
    folder = tmp_path_factory.mktemp("raw")
    (folder / "texts.txt").write_text("\n".join(sentences))
    for name, records in {"pairs": pairs, "chats": [{"messages": each} for each in chats]}.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    (folder / "photos").mkdir()
    draw = random.Random(1)
    for number in range(16):
        left, top = draw.randrange(200), draw.randrange(100)
        whole = Image.fromarray(load_sample_image(["china.jpg", "flower.jpg"][number % 2]))
        whole.crop((left, top, left + draw.randrange(200, 440), top + draw.randrange(200, 327))).save(
            folder / f"photos/{number:02}.jpg"
        )
    (folder / "speech").mkdir()
    for number, sentence in enumerate(SPOKEN):
        subprocess.run(["espeak-ng", "-s", "140", "-w", folder / f"speech/{number}.wav", sentence], check=True)
    return folder


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
