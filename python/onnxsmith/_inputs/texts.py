"""Reads texts, pairs of texts and chats from .txt, .csv and JSON files."""

from __future__ import annotations

import csv
import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from onnxsmith._errors import InputError
from onnxsmith._inputs.files import about, numbered_lines, read_text

Chat: TypeAlias = list[dict[str, Any]]
Content: TypeAlias = str | tuple[str, str] | Chat

# What data sets call their fields, the most telling first.
CHATS = ("messages", "conversations", "conversation", "chat")
FIRSTS = ("query", "question", "sentence1", "sentence_1", "text1", "text_a", "premise", "anchor", "text", "sentence")
SECONDS = (
    *("passage", "passages", "document", "documents", "doc", "docs", "context", "answer", "positive", "negative"),
    *("sentence2", "sentence_2", "text2", "text_b", "text_pair", "hypothesis"),
)
PROMPTS = ("prompt", "instruction")
REPLIES = ("completion", "response", "output")
TEXTS = ("text", "texts", "sentence", "sentences", "content", "body", "caption", "review", *PROMPTS, *FIRSTS, *SECONDS)
ROLES = {"human": "user", "gpt": "assistant"}


@dataclass(frozen=True)
class Text:
    file: Path
    line: int
    content: Content

    @property
    def kind(self) -> str:
        return "texts" if isinstance(self.content, str) else "pairs" if isinstance(self.content, tuple) else "chats"


def chat_of(messages: Any) -> Chat:
    if not isinstance(messages, list) or not messages or not all(isinstance(each, dict) for each in messages):
        raise InputError('a chat is a list of messages such as {"role": "user", "content": "Hello"}')
    chat = []
    for message in messages:
        role, content = message.get("role", message.get("from")), message.get("content", message.get("value"))
        if isinstance(content, list):
            content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
        if not isinstance(role, str) or not (isinstance(content, str) or "tool_calls" in message):
            raise InputError('a message needs a "role" and a "content"')
        chat.append({**message, "role": ROLES.get(role, role), "content": content or ""})
    return chat


def is_prose(value: Any) -> bool:
    """Rather than a number, a date, a label or a file's name."""
    return isinstance(value, str) and len(re.findall(r"[^\W\d_]{2,}(?:\s|$)|[\u2e80-\ud7ff]", value)) > 1


def known_fields(fields: dict[str, Any]) -> list[Content] | None:
    def given(names: Sequence[str]) -> list[Any]:
        return [fields[name] for name in names if name in fields]

    if chats := [each for each in given(CHATS + PROMPTS) if isinstance(each, list)]:
        return [
            chat_of([message for each in [chats[0], *given(REPLIES)] if isinstance(each, list) for message in each])
        ]
    if given(PROMPTS) and given(REPLIES):
        asked = "\n\n".join(str(each) for each in given([*PROMPTS, "input"]) if each)
        return [chat_of([{"role": "user", "content": asked}, {"role": "assistant", "content": given(REPLIES)[0]}])]
    seconds = [text for each in given(SECONDS) for text in (each if isinstance(each, list) else [each])]
    if given(FIRSTS) and seconds and all(isinstance(each, str) for each in [given(FIRSTS)[0], *seconds]):
        return [(given(FIRSTS)[0], second) for second in seconds]
    texts = [each for each in given(TEXTS) if isinstance(each, str)]
    return [texts[0]] if texts else None


def contents_of(record: Any) -> list[Content]:
    if isinstance(record, str):
        return [record]
    if isinstance(record, list) and len(record) == 2 and all(isinstance(each, str) for each in record):
        return [(record[0], record[1])]
    if isinstance(record, list) and record and isinstance(record[0], dict):
        return [chat_of(record)]
    if not isinstance(record, dict):
        raise InputError("expected a text, a pair of texts, a list of messages, or an object that holds one of those")
    if (known := known_fields({key.strip().lower(): value for key, value in record.items()})) is not None:
        return known
    prose = [value for value in record.values() if is_prose(value)]
    if len(prose) not in (1, 2):
        raise InputError(f'cannot tell which of {", ".join(record)} is the text; call it "text"')
    return [prose[0] if len(prose) == 1 else (prose[0], prose[1])]


def json_records(file: Path) -> Iterator[tuple[int, Any]]:
    """One value after another, however they are spread over lines. A .json file's list is taken apart."""
    text, decoder, blanks = read_text(file), json.JSONDecoder(), re.compile(r"\s*")
    line, counted, start = 1, 0, len(text) - len(text.lstrip())
    while start < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            record, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{file}, line {error.lineno}: not JSON: {error.msg} at column {error.colno}") from None
        except (RecursionError, ValueError):
            raise InputError(f"{file}, line {line}: it is nested too deeply, or a number is too long") from None
        is_list = file.suffix.lower() == ".json" and isinstance(record, list)
        is_chat = is_list and all(isinstance(each, dict) and "role" in each for each in record)
        yield from ((line, each) for each in (record if is_list and not is_chat else [record]))
        start = blanks.match(text, end).end()  # type: ignore[union-attr]


def table_rows(file: Path) -> list[tuple[int, list[str]]]:
    """By the separator that gives all rows the same columns, or else as one column."""
    text = read_text(file)
    csv.field_size_limit(sys.maxsize)

    def split(separator: str) -> list[tuple[int, list[str]]]:
        quoting: Any = (
            csv.QUOTE_NONE if separator == "\t" and not re.search(r'"(\t|$)', text, re.M) else csv.QUOTE_MINIMAL
        )
        reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        return [(line, row) for line, row in rows if any(row) and not (line == 1 and row[0].startswith("sep="))]

    tables = [rows for separator in "\t;," if (rows := split(separator)) and len(rows[0][1]) > 1]
    for rows in tables:
        if all(len(row) == len(rows[0][1]) for _, row in rows):
            return rows
    for rows in tables:
        if is_header(rows[0][1]):
            line, row = next((line, row) for line, row in rows if len(row) != len(rows[0][1]))
            raise InputError(
                f"{file}, line {line}: it has {len(row)} columns, and the header has {len(rows[0][1])}; "
                "a text that holds the separator needs quotes around it"
            )
    return split("\x1f")


def is_header(row: list[str]) -> bool:
    return any(cell.lower() in TEXTS for cell in row) or all(re.fullmatch(r"([^\W\d][\w.-]*)?", cell) for cell in row)


def table_records(file: Path) -> Iterator[tuple[int, Any]]:
    rows = table_rows(file)
    header = [cell.lower() for cell in rows.pop(0)[1]] if rows and is_header(rows[0][1]) else []
    if known_fields(dict.fromkeys(header, "text")):
        yield from ((line, dict(zip(header, row, strict=True))) for line, row in rows)
    elif rows:
        width = len(rows[0][1])
        columns = [i for i in range(width) if width == 1 or 2 * sum(is_prose(row[i]) for _, row in rows) > len(rows)]
        if len(columns) not in (1, 2):
            raise InputError(f'{file}: cannot tell which of its {width} columns has the texts; head that one "text"')
        yield from ((line, [row[i] for i in columns] if len(columns) == 2 else row[columns[0]]) for line, row in rows)


def line_records(file: Path) -> Iterator[tuple[int, Any]]:
    lines = [(number, line.strip()) for number, line in numbered_lines(file)]
    are_pairs = all(line.count("\t") == 1 for _, line in lines)
    return ((number, line.split("\t") if are_pairs else line) for number, line in lines)


def read_texts(file: Path) -> list[Text]:
    reader = {".txt": line_records, ".csv": table_records, ".tsv": table_records}.get(file.suffix.lower(), json_records)
    texts = []
    for line, record in reader(file):
        if isinstance(record, str):
            contents: list[Content] = [record]
        else:
            with about(f"{file}, line {line}"):
                contents = contents_of(record)
        texts += [Text(file, line, each) for each in contents if not isinstance(each, str) or each.strip()]
    return texts
