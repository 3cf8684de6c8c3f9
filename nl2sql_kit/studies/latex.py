"""A report's tables as LaTeX that compiles on its own, and that a paper can `\\input`."""

from collections.abc import Sequence

from nl2sql_kit.studies.grid import NAME_LENGTH, Grid

_LINE_LENGTH = 90  # characters that fit across a page
_OPENING = r"""% Compile this file, or \input it in a paper that has \usepackage{booktabs}.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\reportend{}
\else
  \documentclass{article}
  \usepackage[margin=2cm]{geometry}
  \usepackage{booktabs}
  \def\reportend{\end{document}}
  \begin{document}
\fi
% pdfLaTeX stops at a character that it has no font for, so it gets the character's number.
\ifdefined\Umathcode \def\reportcharacter#1#2{#1} \else \def\reportcharacter#1#2{U+#2} \fi
"""
_SPELLINGS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "Δ": r"$\Delta$",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after a line break these would be its arguments
    **{character: character for character in "àáâäãåçèéêëìíîïñòóôöõøùúûüýßÀÁÂÄÅÇÈÉÊÑÓÖØÚÜ"},
}


def latex_document(grids: Sequence[Grid]) -> str:
    return _OPENING + "".join(map(_table, grids)) + "\\reportend\n"


def _table(grid: Grid) -> str:
    parts = "\\par\\medskip\n".join(map(_tabular, grid.parts(_LINE_LENGTH)))
    caption = _text(f"{grid.title}. {grid.legend}")
    return f"\\begin{{table}}[htbp]\n\\centering\\small\n\\caption{{{caption}}}\n{parts}\\end{{table}}\n"


def _tabular(grid: Grid) -> str:
    header, *rows = (" & ".join(map(_text, line)) + " \\\\\n" for line in (grid.header, *grid.rows))
    first = "p{4.5cm}" if any(len(row[0]) > NAME_LENGTH for row in grid.rows) else "l"
    return (
        f"\\begin{{tabular}}{{{first}{'r' * (len(grid.header) - 1)}}}\n"
        f"\\toprule\n{header}\\midrule\n{''.join(rows)}\\bottomrule\n\\end{{tabular}}\n"
    )


def _text(text: str) -> str:
    return "".join(map(_character, " ".join(text.split())))


def _character(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if not character.isprintable():
        return f"U+{ord(character):04X}"
    return character if character.isascii() else f"\\reportcharacter{{{character}}}{{{ord(character):04X}}}"
