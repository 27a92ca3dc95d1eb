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
QUERIES = ("query", "question")
FIRSTS = (*QUERIES, "sentence1", "sentence_1", "text1", "text_a", "premise", "anchor", "text", "sentence")
SECONDS = (
    *("passage", "passages", "document", "documents", "doc", "docs", "context", "answer", "pos", "neg"),
    *("positive", "negative", "sentence2", "sentence_2", "text2", "text_b", "text_pair", "hypothesis"),
)
PLAIN = ("text", "texts", "sentence", "sentences", "content", "body", "caption", "review")
PROMPTS = ("prompt", "instruction")
REPLIES = ("completion", "response", "output")
TEXTS = (*PLAIN, *PROMPTS, *FIRSTS, *SECONDS)
END = "(end)"
ROLES = {"human": "user", "gpt": "assistant"}


@dataclass(frozen=True)
class Text:
    file: Path
    line: int
    content: Content

    @property
    def opening(self) -> str:
        content = self.content[0]["content"] if isinstance(self.content, list) else self.content
        sides = content if isinstance(content, tuple) else [content]
        return " with ".join(f'"{each[:40]}{"..." * (len(each) > 40)}"' for each in sides)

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
    if given(PROMPTS):
        asked = "\n\n".join(str(each) for each in given([*PROMPTS, "input"]) if each)
        turns = {"system": fields.get("system"), "user": asked, "assistant": next(iter(given(REPLIES)), None)}
        chat = [{"role": role, "content": content} for role, content in turns.items() if content]
        return [chat_of(chat) if len(chat) > 1 else asked]

    def texts_in(names: Sequence[str]) -> list[str]:
        found = (text for each in given(names) for text in (each if isinstance(each, list) else [each]))
        return [text or "" for text in found if isinstance(text, str | None)]

    if texts_in(FIRSTS) and (seconds := texts_in(SECONDS) or (texts_in(PLAIN) if given(QUERIES) else [])):
        return [(texts_in(FIRSTS)[0], second) for second in seconds]
    return [*next(filter(None, (texts_in([name]) for name in TEXTS)), [])] or None


def contents_of(record: Any) -> list[Content]:
    if isinstance(record, str):
        return [record]
    if isinstance(record, list) and len(record) == 2 and all(isinstance(each, str) for each in record):
        return [(record[0], record[1])]
    if isinstance(record, list) and record and isinstance(record[0], dict):
        is_chat = bool(record[0].keys() & {"role", "from"})
        return [chat_of(record)] if is_chat else [content for each in record for content in contents_of(each)]
    if not isinstance(record, dict):
        raise InputError("expected a text, a pair of texts, a list of messages, or an object that holds one of those")
    if (known := known_fields({key.strip().lower(): value for key, value in record.items()})) is not None:
        return known
    lists = [
        each
        for each in record.values()
        if isinstance(each, list) and any(isinstance(x, dict) or is_prose(x) for x in each)
    ]
    if len(lists) == 1:
        return [content for each in lists[0] for content in contents_of(each)]
    prose = [value for value in record.values() if is_prose(value)]
    if len(prose) not in (1, 2) or lists:
        raise InputError(f'cannot tell which of its keys ({", ".join(record)}) has the text; call that one "text"')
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
    unclosed: list[int] = []
    csv.field_size_limit(sys.maxsize)

    def split(separator: str) -> list[tuple[int, list[str]]]:
        quoting: Any = (
            csv.QUOTE_NONE if separator == "\t" and not re.search(r'"(\t|$)', text, re.M) else csv.QUOTE_MINIMAL
        )
        reader = csv.reader(io.StringIO(f"{text}\n{END}"), delimiter=separator, quoting=quoting, skipinitialspace=True)
        rows = [(reader.line_num, row) for row in reader]
        # A quote that is never closed swallows the rest, and with it the line that was added.
        last = rows.pop()[1]
        if last != [END]:
            unclosed.append(rows[-1][0] + 1 if rows else 1)
            return []
        rows = [(line, [cell.strip() for cell in row]) for line, row in rows]
        rows = [(line, row) for line, row in rows if any(row) and not row[0].startswith(("sep=", "```"))]
        # A title or notes may stand above the header.
        heads = (i for i, (_, row) in enumerate(rows[:10]) if len(row) > 1 and any(c.lower() in TEXTS for c in row))
        return rows[next(heads, 0) :]

    tables = [rows for separator in "\t;," if (rows := split(separator)) and len(rows[0][1]) > 1]
    for rows in tables:
        # In sentences a blank follows each comma.
        are_sentences = (
            not is_header(rows[0][1]) and not re.search(r'["\t]|[,;]\S', text) and not re.search(r"(?m)^\d+[,;]", text)
        )
        if all(len(row) == len(rows[0][1]) for _, row in rows) and not are_sentences:
            return rows
    if unclosed:
        raise InputError(f"{file}, line {unclosed[0]}: a quote is opened and never closed")
    for rows in tables:
        if is_header(rows[0][1]):
            line, row = next((line, row) for line, row in rows if len(row) != len(rows[0][1]))
            raise InputError(
                f"{file}, line {line}: it has {len(row)} columns, and the header has {len(rows[0][1])}; "
                "a text that holds the separator needs quotes around it"
            )
    return split("\x1f")


def is_header(row: list[str]) -> bool:
    """Cells such as "text", "Review Text" or "label_2"."""
    if any(cell.lower() in TEXTS for cell in row):
        return True
    are_names = all(re.fullmatch(r"([^\W\d][\w.-]*)?", cell) for cell in row)
    are_short = all(re.fullmatch(r"\w*( \w+){0,2}", cell) for cell in row)
    return are_names or (are_short and any(word in PLAIN for cell in row for word in cell.lower().split()))


def table_records(file: Path) -> Iterator[tuple[int, Any]]:
    rows = table_rows(file)
    are_words = all(len(row) == 1 and " " not in row[0] for _, row in rows)
    has_header = rows and (rows[0][1][0].lower() in TEXTS if are_words else is_header(rows[0][1]))
    header = [cell.lower() for cell in rows.pop(0)[1]] if has_header else []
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
    if lines and all(line.startswith("{") and line.endswith("}") for _, line in lines):
        return json_records(file)
    if not all(line.count("\t") == 1 for _, line in lines):
        return iter(lines)
    rows = [(number, line.split("\t")) for number, line in lines]
    # A column of single words or numbers holds labels.
    columns = [i for i in (0, 1) if any(is_prose(row[i]) for _, row in rows)]
    return ((number, row[columns[0]] if len(columns) == 1 else row) for number, row in rows)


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
