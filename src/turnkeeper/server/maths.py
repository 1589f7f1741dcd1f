"""Finds the formulas in Markdown and renders them as MathML, which a browser draws with no script."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

FORMULA_CHARS = 2000  # a longer one is shown as it was written; this also bounds how deep the converter recurses
GROWTH = 60  # characters of MathML for each of the formula's, past which it is mostly filling

TAGS = {
    *("math", "semantics", "annotation", "mi", "mn", "mo", "mtext", "mspace", "mrow", "mfrac", "msqrt", "mroot"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mmultiscripts", "mprescripts"),
    *("mtable", "mtr", "mtd", "mpadded", "mphantom", "menclose"),
}
ATTRIBUTES = {
    *("class", "display", "displaystyle", "scriptlevel", "mathvariant", "encoding", "notation", "linethickness"),
    *("form", "stretchy", "symmetric", "largeop", "movablelimits", "lspace", "rspace", "minsize", "maxsize"),
    *("accent", "accentunder", "width", "height", "depth", "columnspan"),
}

# Each pattern stops at the next mark of its kind, so that a text full of opening marks is still read only once.
_INLINE = re.compile(
    r"""\$\$ (?P<dollars> (?:[^$\\`]|\\.)++ ) \$\$
      | \\\[ (?P<brackets> (?:[^\\]|\\[^\[\]])++ ) \\\]
      | \\\( (?P<parentheses> (?:[^\\]|\\[^()])++ ) \\\)
      # "$5 and $10", "5$ or 6$" and "$HOME/$USER" are no formulas.
      | (?<![A-Za-z0-9$]) \$ (?![\s,.;)] | [\d.,]++ \s [A-Za-z]{2})
        (?P<dollar> (?:[^$\\`\n]|\\.)++ ) (?<![\s(/:"]) \$ (?![A-Za-z0-9${(])""",
    re.VERBOSE | re.DOTALL,
)
_CLOSING = {"$$": "$$", r"\[": r"\]"}
_OPERATOR = re.compile(r"[\\^_=+<>]")
# A command that a formula defines can double its text at each of its uses.
_DEFINITION = re.compile(r"\\(?:[gex]?def|(?:future)?let|(?:new|renew|provide)command|Declare[A-Za-z]+)(?![A-Za-z])")
# The page's policy allows no style attribute, so the styles that carry meaning become classes of `prose.css`.
_STYLED = re.compile(r'(<m\w+[^<>]*?) style="([^"]*)"')
_CLASSES = {
    "text-align: left": "left",
    "text-align: right": "right",
    "padding-left: 0": "tight-left",
    "padding-right: 0": "tight-right",
    "padding-left:1em": "apart",
    "width: 50%": "apart",
    "border-left": "rule-left",
    "border-right": "rule-right",
    "border-top": "rule-top",
    "border-bottom": "rule-bottom",
}


def add_to(parser: MarkdownIt) -> None:
    parser.block.ruler.before("table", "formula", _block, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", _inline)
    parser.add_render_rule("formula", _render)


def _inline(state: StateInline, silent: bool) -> bool:
    found = _INLINE.match(state.src, state.pos, state.posMax)
    if not (found and found.lastgroup):
        return False
    formula = found[found.lastgroup]
    if found.lastgroup == "brackets" and not _OPERATOR.search(formula):
        return False  # these are escaped brackets, as in \[1\]
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.markup = formula, found[0]
        token.meta["display"] = found.lastgroup in ("dollars", "brackets")
    state.pos = found.end()
    return True


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Reads a formula that has lines of its own, which may look like a list's or a heading's."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()

    opening, lines = line(first)[:2], [line(first)[2:]]
    if opening not in _CLOSING or state.is_code_block(first):
        return False
    closing = _CLOSING[opening]
    while closing not in lines[-1]:
        number = first + len(lines)
        if number >= end or not line(number) or (opening != closing and line(number).startswith(opening)):
            return False
        lines.append(line(number))
    formula, _, rest = "\n".join(lines).partition(closing)
    if rest or len(lines) == 1:
        return False  # it is part of a paragraph
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.markup = formula, f"{opening}{formula}{closing}"
        token.meta["display"] = True
        state.line = first + len(lines)
        token.map = [first, state.line]
    return True


def _render(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    written = f'<span class="plain">{escape(token.markup)}</span>'
    shown = _mathml(token.content.strip(), display=token.meta["display"]) or written
    return f"<p>{shown}</p>\n" if token.block else shown


def _mathml(formula: str, *, display: bool) -> str:
    """Returns the formula as MathML that also holds its source, or nothing if it cannot be converted."""
    from math_core import LatexError, LatexToMathML  # most answers have no formula

    if len(formula) > FORMULA_CHARS or _DEFINITION.search(formula):
        return ""
    latex = re.sub(r"(?<!\\)%", r"\\%", formula)  # a model means per cent, and the rest would vanish as a comment
    if "\\\\" in latex and r"\begin" not in latex:
        latex = rf"\begin{{gathered}}{latex}\end{{gathered}}"  # or its lines would run together
    converter = LatexToMathML(annotation=True, allow_unreliable_rendering=True, fancy_error=False)
    try:
        mathml = converter.convert_with_local_state(latex, displaystyle=display)
    except LatexError:
        return ""
    return _STYLED.sub(_with_classes, mathml) if len(mathml) <= GROWTH * (len(latex) + 10) else ""


def _with_classes(styled: re.Match[str]) -> str:
    names = " ".join(name for style, name in _CLASSES.items() if style in styled[2])
    return f'{styled[1]} class="{names}"'
