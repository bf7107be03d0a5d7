"""Saves the transcripts in compute-sanitizer's manual, as FOLDER/SECTION/rank1 and rank3.

Usage: manual_logs.py MANUAL.html FOLDER
"""

import html
import re
import sys
from pathlib import Path

manual = Path(sys.argv[1]).read_text()
for block in re.finditer(r"(?s)<pre>(.*?)</pre>", manual):
    text = html.unescape(re.sub(r"<[^>]*>", "", block[1]))
    if "=========" in text:
        section = re.findall(r'<section id="([^"]*)"', manual[: block.start()])[-1]
        folder = Path(sys.argv[2], section)
        folder.mkdir(parents=True, exist_ok=True)
        for rank in (1, 3):
            with open(folder / f"rank{rank}", "a") as log:
                log.write(text)
