"""The executable's requests for models that write: prompts to go on from, and the words in their tokens."""

from __future__ import annotations

import itertools
import json
import re
from pathlib import Path
from typing import Any

from onnxsmith._inputs.prepare import BUILT_IN
from onnxsmith._inputs.processor import Processor
from onnxsmith._inputs.texts import read_texts
from onnxsmith._inputs.tokenizer import Tokenizer

OPENING_TOKENS = 8


def prompts(folders: list[str]) -> dict[str, Any]:
    """The opening of each built-in text, but for a chat model each request as a whole."""
    tokenizer = Tokenizer(Processor(folders))
    found = []
    for text in (str(each.content) for each in read_texts(BUILT_IN)):
        if tokenizer.chat_template and text.endswith(("?", ":")):
            found.append(tokenizer.encode([{"role": "user", "content": text}], tokenizer.longest).ids)
        else:
            found.append(tokenizer.encode(text, OPENING_TOKENS).ids)
    return {"prompts": found}


def letters_of(ids: list[int], processor: Processor) -> str:
    """From a model that gives a letter or a blank for each frame of a sound."""
    settings = processor.settings("tokenizer_config.json")
    if not (vocabulary := processor.settings("vocab.json")):
        raise processor.missing("vocab.json")
    letters = {number: letter for letter, number in vocabulary.items() if isinstance(number, int)}
    letters[vocabulary.get(settings.get("word_delimiter_token") or "|", -1)] = " "
    spelled = (letters.get(number, "") for number, _ in itertools.groupby(ids))
    return "".join(letter for letter in spelled if not re.fullmatch(r"<.+>|\[.+\]", letter))


def words(folders: list[str], file: str, by_frame: bool) -> dict[str, Any]:
    """For each list of tokens in `file`: in lower case, and without punctuation."""
    processor, rows = Processor(folders), json.loads(Path(file).read_text())
    texts = [letters_of(ids, processor) for ids in rows] if by_frame else Tokenizer(processor).engine.decode_batch(rows)
    # Each sign is a word in the scripts that have no blanks.
    word = r"[\u0e00-\u0eff\u3040-\u9fff]|(?:[^\W\u0e00-\u0eff\u3040-\u9fff]|[\u0900-\u0dff]|(?<=\w)'(?=\w))+"
    return {"words": [re.findall(word, text.lower()) for text in texts]}
