"""Reads a rich message as Markdown. Telegram sends one, with no plain text, for a list, a table or some pastes."""

from collections.abc import Sequence
from textwrap import indent

from turnkeeper.channels.telegram import media
from turnkeeper.channels.telegram.formatting import Json, styled
from turnkeeper.core import wording
from turnkeeper.core.channel import Attachment

RichText = str | list["RichText"] | Json | None

WIDEST_CELL = 20  # columns that one cell's text is repeated in


class RichMessage:
    def __init__(self, blocks: Sequence[Json]) -> None:
        self.files: list[Attachment] = []
        self.has_unknown_parts = False
        self.text = self._blocks(blocks)

    def _blocks(self, blocks: Sequence[Json], gap: str = "\n\n") -> str:
        return gap.join(filter(None, map(self._block, blocks)))

    def _block(self, block: Json) -> str:
        caption = self._text(block.get("caption"))
        return wording.lines(self._body(block), caption, self._credit(block))

    def _body(self, block: Json) -> str:
        text = self._text(block.get("text"))
        match block["type"]:
            case "heading":
                return f"{'#' * min(block.get('size', 1), 6)} {text}"
            case "pre":
                return styled(block, text)
            case "expandable_blockquote" | "pullquote":
                return wording.quotation(text)
            case "mathematical_expression":
                return f"$${block['expression']}$$"
            case "divider":
                return "---"
            case "anchor":
                return ""
            case "map":
                return media.description(block)
        if files := media.files(block):
            self.files += files
            return " ".join(f"[{file.name}]" for file in files)
        # A paragraph, a footer, or a later kind that is built like them.
        return text if "text" in block else self._container(block)

    def _container(self, block: Json) -> str:
        match block:
            case {"type": "list", "items": items}:
                return "\n".join(map(self._item, items))
            case {"type": "table", "cells": cells}:
                return self._table(cells)
            case {"type": "buttons", "buttons": buttons}:
                return " ".join(map(self._button, buttons))
            case {"type": "blockquote", "blocks": blocks}:
                return wording.quotation(self._blocks(blocks))
            case {"blocks": blocks}:  # details, a collage or a slideshow
                return wording.lines(self._text(block.get("summary")), self._blocks(blocks))
        return self._unknown(block)

    def _item(self, item: Json) -> str:
        marker = item["label"] if "value" in item else "-"
        body = self._blocks(item["blocks"], "\n")
        if item.get("has_checkbox"):
            body = f"[x] {body}" if item.get("is_checked") else f"[ ] {body}"
        return f"{marker} {indent(body, ' ' * (len(marker) + 1)).lstrip()}"

    def _table(self, rows: Sequence[Sequence[Json]]) -> str:
        """Returns a table. A merged cell's text fills each place that it covers, so the others keep their columns."""
        grid: list[dict[int, str]] = [{} for _ in rows]
        for number, row in enumerate(rows):
            column = 0
            for cell in row:
                while column in grid[number]:
                    column += 1
                columns = range(column, column + min(cell.get("colspan", 1), WIDEST_CELL))
                text = self._text(cell.get("text"))
                for covered in grid[number : number + cell.get("rowspan", 1)]:
                    covered.update(dict.fromkeys(columns, text))
        return wording.table([[row.get(at, "") for at in range(max(row, default=0) + 1)] for row in grid])

    def _text(self, node: RichText) -> str:
        if node is None or isinstance(node, str):
            return node or ""
        if isinstance(node, list):
            return "".join(map(self._text, node))
        match node.get("type"):
            case None:  # a block's caption
                return wording.lines(self._text(node.get("text")), self._credit(node))
            case "custom_emoji":
                return str(node["alternative_text"])
            case "mathematical_expression":
                return f"${node['expression']}$"
            case "anchor":
                return ""
            case "button":
                return self._button(node["button"])
        return styled(node, self._text(node["text"])) if "text" in node else self._unknown(node)

    def _credit(self, node: Json) -> str:
        credit = self._text(node.get("credit"))
        return f"— {credit}" if credit else ""

    def _button(self, button: Json) -> str:
        label = self._text(button["text"])
        return wording.link(label, button["url"]) if "url" in button else f"[Button: {label}]"

    def _unknown(self, node: Json) -> str:
        self.has_unknown_parts = True
        return f"[Unreadable: {node['type']}]"
