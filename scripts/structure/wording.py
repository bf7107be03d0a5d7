"""Finds code that decides something by matching Rankle's own words.

A match is a call of a function that compares or searches text. It is reported if it is given
- a field that holds words for a person, such as `text` or `summary`, or
- a pattern with a phrase that also occurs in a sentence of front_end/render or front_end/verdict.

Where the words are another program's, say so in a comment that has "own words", as in
"// These are gdb's own words.", within the three lines before the match.
"""

import re
from pathlib import Path
from typing import Iterator, List, Tuple

STRING = r'"(?:\\.|[^"\\\n])*"'
COMMENT = r"/\*.*?\*/|//[^\n]*"
C_MATCH = re.compile(
    r"\b(?:g_str_has_(?:prefix|suffix)|g_str_equal|g_strcmp0|strn?(?:case)?cmp|strverscmp|"
    r"str(?:case)?str|g_strr?str(?:_len)?|sscanf|rk_text_matches|g_regex_(?:new|match\w*)|"
    r"g_pattern_match\w*)\(")
C_COMPARISON = re.compile(r"g_str_equal|g_strcmp0|strcmp|strverscmp")
C_WORDS = re.compile(r"(?:->|\.)(?:text|summary|advice|message)\b(?!\s*(?:->|\.))|_describe\w*\(")
PAGE_MATCH = re.compile(
    r"(?P<receiver>[\w.?]+|/(?:\\.|[^/\\\n])+/\w*)\.(?:test|exec|match|matchAll|startsWith|"
    r"endsWith|includes|indexOf|search)\(")
PAGE_WORDS = re.compile(r"\.(?:text|summary|advice)\b")
# Two words, or one with a capital.
PHRASE = re.compile(r"[A-Za-z]{2,}(?: [A-Za-z]{2,})+|\b[A-Z][a-z]{2,}\b")


def blank_comments(code: str) -> str:
    def blank(token: "re.Match[str]") -> str:
        return re.sub(r"[^\n]", " ", token[0]) if token[0].startswith("/") else token[0]

    return re.sub(rf"{STRING}|'(?:\\.|[^'\\])'|{COMMENT}", blank, code, flags=re.DOTALL)


def take_arguments(code: str, start: int) -> str:
    """Returns the code from `start` to the parenthesis that closes the one before it."""
    depth = 1
    for token in re.finditer(rf"{STRING}|'(?:\\.|[^'\\])'|[()]", code[start:]):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return code[start:start + token.start()]
    return ""


def list_matches(path: Path) -> Iterator[Tuple[int, str]]:
    """Yields the line of each match, and what it is given."""
    code = blank_comments(path.read_text())
    for call in (C_MATCH if path.suffix == ".c" else PAGE_MATCH).finditer(code):
        given = call.groupdict().get("receiver", "") + " " + take_arguments(code, call.end())
        # Two texts may be compared with each other, to merge or sort them.
        if not (C_COMPARISON.match(call[0]) and not re.search(r'"|\b[A-Z_]{3,}\b', given)):
            yield code.count("\n", 0, call.start()) + 1, given


def read_sentences(root: Path) -> str:
    literals: List[str] = []
    for folder in "render", "verdict":
        for path in root.glob(f"src/front_end/{folder}/*.c"):
            code = blank_comments(path.read_text())
            for _, given in list_matches(path):
                code = code.replace(given.strip(), "")
            literals += re.findall(STRING, code)
    return "\n".join(literals).replace("\\n", '"')


def find_fault(path: Path, given: str, sentences: str) -> str:
    is_c = path.suffix == ".c"
    # On the node and in the ranks, such fields hold a debugger's or a checker's words.
    has_our_words = not is_c or not {"node", "rank"} & set(path.parts[-4:-1])
    field = (C_WORDS if is_c else PAGE_WORDS).search(re.sub(STRING, "", given))
    if field and has_our_words:
        return f"`{field[0]}`"
    for literal in re.findall(STRING + ("" if is_c else r"|/.+/"), given):
        for phrase in PHRASE.findall(re.sub(r"\\+.", ";", literal)):
            if re.search(rf'{"" if " " in phrase else chr(34)}{phrase}\b', sentences):
                return f'"{phrase}"'
    return ""


def check(root: Path) -> Iterator[str]:
    sentences = read_sentences(root)
    for path in sorted([*root.glob("src/**/*.c"), *root.glob("page/*.ts*")]):
        lines = path.read_text().splitlines()
        for line, given in list_matches(path) if path.suffix != ".json" else ():
            fault = find_fault(path, given, sentences)
            if fault and "own words" not in " ".join(lines[max(line - 4, 0):line]):
                yield f"{path}:{line}: matches Rankle's own words, {fault}; test a typed field"
