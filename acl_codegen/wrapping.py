"""Breaks long lines of C. Templates cannot, as a line's length depends on what they substitute."""

import re

WIDTH = 100
DEEPEST_ALIGNMENT = 48
_TOKEN = re.compile(r"[(\[{]|[)\]}]|, | (?:\?|:|\|\||&&|\+|=) ")
_PREFERENCE = {", ": 4, " ? ": 3, " : ": 3, " || ": 2, " && ": 2, " + ": 1, " = ": 0}
_WHOLE_FUNCTION = re.compile(r"(\w.*?\)) \{ (.*;) \}")
_TRAILING_COMMENT = re.compile(r"( *)(\S.*?) +(/\*.*\*/)")


def _wrap_statement(line: str, outer: list[int], indent: int) -> list[str]:
    """Breaks where brackets are shallowest. `outer` holds the columns of those already open."""
    if len(line) <= WIDTH:
        return [line]
    opened, breaks = [*outer], []
    for token in _TOKEN.finditer(line, 0, WIDTH + 1):
        if token[0] in "([{":
            opened.append(token.end())
        elif token[0] in ")]}":
            opened = opened[:-1]
        elif token.end() > len(line) - len(line.lstrip()) + 24:
            fits = token.end() + WIDTH - DEEPEST_ALIGNMENT >= len(line)
            depth = len(opened) + (token[0] == " = ") * 9
            breaks.append((-depth, fits, _PREFERENCE[token[0]], token.end(), [*opened]))
    if not breaks:
        return [line]
    *_, position, opened = max(breaks)
    column = opened[-1] if opened and opened[-1] <= DEEPEST_ALIGNMENT else indent + 4
    rest = " " * column + line[position:]
    return [line[:position].rstrip(), *_wrap_statement(rest, opened, indent)]


def _wrap_line(line: str) -> list[str]:
    if len(line) <= WIDTH or line.lstrip().startswith(("#", "/*", "* ")) or line.endswith("\\"):
        return [line]
    if found := _TRAILING_COMMENT.fullmatch(line):
        return [found[1] + found[3], *_wrap_line(found[1] + found[2])]
    if found := _WHOLE_FUNCTION.fullmatch(line):
        return ["", *_wrap_line(found[1]), "{", *_wrap_line(f"    {found[2]}"), "}", ""]
    return _wrap_statement(line, [], len(line) - len(line.lstrip()))


def wrap(code: str) -> str:
    """The same tokens, in lines that fit."""
    text = "\n".join(part.rstrip() for line in code.split("\n") for part in _wrap_line(line))
    return re.sub(r"(?m)^(/\*.*\*/)\n\n", r"\1\n", re.sub(r"\n{3,}", "\n\n", text))
