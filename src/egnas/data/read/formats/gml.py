"""GML, through NetworkX."""

import re

from egnas.data.read.files import File
from egnas.data.read.formats.network import Network, from_networkx

# NetworkX would read 1e-05 as 1, and knows NaN and Inf only in capitals.
STRING_OR_NUMBER = re.compile(
    r'"[^"]*"|(?<![\w.])(\d+)(?=[eE][-+]?\d)'
    r'|(?<=\w[ \t])[ \t]*([-+]?(?i:nan|inf))(?i:inity)?\b(?![ \t]+[-+\d"\[])'
)


def read(file: File) -> Network:
    import networkx

    def respelt(found: re.Match[str]) -> str:
        special = found[2] and re.sub("[-+]NAN", "NAN", found[2].upper())
        return f"{found[1]}.0" if found[1] else special or found[0]

    text = STRING_OR_NUMBER.sub(respelt, file.text())
    # NetworkX refuses a repeated edge unless the file announces it.
    text = re.sub(r"(?m)(^|\s)graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    with file.reading("GML file"):
        graph = networkx.parse_gml(text, label=None)
    return from_networkx(graph, str(file), drawing=("graphics", "LabelGraphics"))
