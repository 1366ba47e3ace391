"""Writes fallback.bin.gz from GNU Unifont. README.md gives the format and the command."""

import gzip
import sys
import unicodedata
from pathlib import Path

from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

SIZE = 16


def records(path: Path) -> dict[int, bytes]:
    font = ImageFont.truetype(path, SIZE, layout_engine=ImageFont.Layout.BASIC)
    found: dict[int, bytes] = {}
    for code in TTFont(path).getBestCmap():
        character = chr(code)
        width = round(font.getlength(character))
        # Unifont draws controls, format characters and private use as labelled boxes.
        if width not in (8, 16) or unicodedata.category(character) in ("Cc", "Cf", "Co"):
            continue
        image = Image.new("1", (SIZE, SIZE))
        ImageDraw.Draw(image).text((0, 0), character, font=font, fill=1)
        found[code] = code.to_bytes(3, "big") + bytes([width]) + image.tobytes()
    return found


def main() -> None:
    folder = Path(sys.argv[1])
    glyphs = records(folder / "unifont_upper.otf") | records(folder / "unifont.otf")
    data = b"".join(glyphs[code] for code in sorted(glyphs))
    Path(__file__).with_name("fallback.bin.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
