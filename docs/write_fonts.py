"""Makes what is derived from the bundled fonts: the table of widths, and the parts that a web page loads.

It needs fonttools and brotli, and is to be run again only if a font changes.
"""

import numpy as np
from fontTools import subset
from fontTools.ttLib import TTFont

from wiregrad import assets

# Latin, Greek and Cyrillic; punctuation, scripts, arrows, operators and shapes.
_ON_THE_WEB = "20-17F,2B0-36F,370-3FF,400-45F,1D40-1D6A,2000-209F,2100-214F,2190-21FF,2200-22FF,2308-230B,2580-25FF"
_ON_THE_WEB += ",26A0,2713-2718,2744,27E8-27E9,2C7C"


def main() -> None:
    widths = {}
    for file in sorted((assets.FOLDER / "fonts").glob("*.ttf")):
        font = TTFont(file)
        widths[file.stem] = table = np.full(2**16, font["hmtx"][".notdef"][0], np.uint16)
        for code, glyph in font.getBestCmap().items():
            if code < len(table):
                table[code] = font["hmtx"][glyph][0]
        output = assets.FOLDER / "web" / f"{file.stem}.woff2"
        options = [f"--unicodes={_ON_THE_WEB}", "--flavor=woff2", "--no-hinting", "--layout-features="]
        subset.main([str(file), *options, f"--output-file={output}"])
    np.savez_compressed(assets.FOLDER / "fonts" / "widths.npz", **widths)


if __name__ == "__main__":
    main()
