"""Tokens from texts and chats, and words from tokens, as transformers' fast tokenizers give them."""

from __future__ import annotations

import datetime
import json
import re
from functools import cached_property
from typing import Any

import numpy as np
import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from onnxsmith._errors import InputError
from onnxsmith._inputs.files import read_text
from onnxsmith._inputs.ports import Arrays
from onnxsmith._inputs.processor import Processor
from onnxsmith._inputs.texts import Chat, Content

CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
NO_LIMIT = 10**9


class Tokenizer:
    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self.settings = processor.settings("special_tokens_map.json") | processor.settings("tokenizer_config.json")
        self.special = {
            key: str(value.get("content") if isinstance(value, dict) else value)
            for key, value in self.settings.items()
            if key.endswith("_token") and isinstance(value, str | dict)
        }
        file = processor.find("tokenizer.json")
        try:
            self.engine = tokenizers.Tokenizer.from_str(read_text(file)) if file else self.from_vocabulary()
        except InputError:
            raise
        except Exception as error:  # the library raises no narrower class
            raise InputError(f"{file or processor.folders[0]}: the tokenizer cannot be read: {error}") from None
        self.saved_length = (self.engine.truncation or {}).get("max_length")
        saved_pad = (self.engine.padding or {}).get("pad_token")
        self.engine.no_padding()
        self.engine.no_truncation()
        pads = [self.special.get("pad_token"), saved_pad, self.special.get("eos_token")]
        self.pad = next((self.engine.token_to_id(each) for each in pads if each), 0) or 0

    def from_vocabulary(self) -> Any:
        """The older files, which say nothing of how a text is cut into words."""
        find, special = self.processor.find, self.special
        family = str(self.settings.get("tokenizer_class") or self.processor.config.get("model_type")).lower()
        is_clip = family.startswith("clip")
        if words := find("vocab.txt"):
            defaults = {f"{key}_token": f"[{key.upper()}]" for key in ("unk", "cls", "sep", "pad", "mask")}
            special |= defaults | special
            engine = tokenizers.Tokenizer(models.WordPiece.from_file(str(words), unk_token=special["unk_token"]))
            engine.normalizer = normalizers.BertNormalizer(
                handle_chinese_chars=self.settings.get("tokenize_chinese_chars", True),
                strip_accents=self.settings.get("strip_accents"),
                lowercase=self.settings.get("do_lower_case", True),
            )
            engine.pre_tokenizer, engine.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
            ends = [(special[key], engine.token_to_id(special[key])) for key in ("sep_token", "cls_token")]
            engine.post_processor = processors.BertProcessing(*ends)
        elif find("vocab.json") and find("merges.txt") and family.startswith(("gpt2", "roberta", "bart", "clip")):
            suffix = {"end_of_word_suffix": "</w>", "unk_token": special["unk_token"]} if is_clip else {}
            files = str(find("vocab.json")), str(find("merges.txt"))
            engine = tokenizers.Tokenizer(models.BPE.from_file(*files, **suffix))
            steps = [pre_tokenizers.ByteLevel(add_prefix_space=self.settings.get("add_prefix_space", False))]
            if is_clip:
                blanks = normalizers.Replace(tokenizers.Regex(r"\s+"), " ")
                engine.normalizer = normalizers.Sequence([normalizers.NFC(), blanks, normalizers.Lowercase()])
                steps.insert(0, pre_tokenizers.Split(tokenizers.Regex(CLIP_WORDS), "removed", invert=True))
            engine.pre_tokenizer, engine.decoder = pre_tokenizers.Sequence(steps), decoders.ByteLevel()
            if not family.startswith("gpt2"):
                names = special.get("eos_token", "</s>"), special.get("bos_token", "<s>")
                ends = [(name, engine.token_to_id(name)) for name in names]
                engine.post_processor = processors.RobertaProcessing(*ends)
        else:
            raise self.processor.missing("tokenizer.json")
        engine.add_special_tokens([each for each in special.values() if engine.token_to_id(each) is not None])
        return engine

    @property
    def longest(self) -> int:
        """In tokens: what sentence-transformers cuts a text to, or the tokenizer, or else the model."""
        config = self.processor.config
        room = config.get("max_position_embeddings", config.get("n_positions"))
        # RoBERTa and its relatives count positions from the padding token.
        room = room - 2 if room in (514, 8194) else room
        wishes = [
            self.processor.settings("sentence_bert_config.json").get("max_seq_length"),
            self.settings.get("model_max_length"),
            room,
            self.saved_length,
        ]
        known = [each for each in wishes if isinstance(each, int) and 0 < each < NO_LIMIT]
        return min(known[0] if known else 512, room if room in known else NO_LIMIT)

    @cached_property
    def chat_template(self) -> Any:
        import jinja2.ext
        import jinja2.sandbox

        file = self.processor.find("chat_template.jinja")
        source = read_text(file) if file else self.settings.get("chat_template")
        if isinstance(source, list):
            source = next((each["template"] for each in source if each["name"] == "default"), None)
        source = source or self.processor.settings("chat_template.json").get("chat_template")
        if not source:
            return None

        def raise_exception(message: str) -> None:
            raise jinja2.TemplateError(message)

        # It comes with a model, so it is not trusted.
        jinja = jinja2.sandbox.ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[jinja2.ext.loopcontrols]
        )
        jinja.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False, **options})
        jinja.globals.update(raise_exception=raise_exception, strftime_now=datetime.datetime.now().strftime)
        # These tags only mark the assistant's tokens for training.
        source = re.sub(r"(\{%-?\s*)endgeneration\b", r"\1endif", re.sub(r"(\{%-?\s*)generation\b", r"\1if 1", source))
        try:
            return jinja.from_string(source)
        except jinja2.TemplateError as error:
            raise InputError(f"the chat template in {self.processor.folders[0]} is damaged: {error}") from None

    def render(self, chat: Chat) -> str:
        if (template := self.chat_template) is None:
            raise InputError(f"it is a chat, but there is no chat template in {self.processor.folders[0]}")
        try:
            awaits_reply = chat[-1]["role"] != "assistant"
            return str(template.render(messages=chat, add_generation_prompt=awaits_reply, **self.special))
        except Exception as error:  # a template can fail in any way that an expression can
            raise InputError(f"the chat template rejects it: {error}") from None

    def encode(self, content: Content, longest: int) -> Any:
        self.engine.enable_truncation(longest, direction=self.settings.get("truncation_side", "right"))
        plain = self.render(content) if isinstance(content, list) else content
        first, second = (plain, None) if isinstance(plain, str) else plain
        if re.search("[\ud800-\udfff]", first + (second or "")):
            raise InputError("it has half of an escaped surrogate pair, which is no character")
        return self.engine.encode(first, second, add_special_tokens=not isinstance(content, list))

    def padded(self, encodings: list[Any], length: int | None) -> Arrays:
        """By purpose, and to the longest unless there is a `length`."""
        length = length or max(len(each.ids) for each in encodings)
        shape = len(encodings), length
        ids, mask, types = np.full(shape, self.pad), np.zeros(shape, int), np.zeros(shape, int)
        for row, each in enumerate(encodings):
            count = len(each.ids)
            place = slice(length - count, None) if self.settings.get("padding_side") == "left" else slice(count)
            ids[row, place], mask[row, place], types[row, place] = each.ids, 1, each.type_ids
        positions = np.maximum(mask.cumsum(1) - 1, 0)
        return {"ids": ids, "mask": mask, "types": types, "positions": positions, "lengths": mask.sum(1)}
