"""A module for each file format, and the tables that say which one reads a file."""

from egnas.data.read.formats import (
    gexf,
    gml,
    graphml,
    matrix_market,
    node_link,
    pajek,
    parquet,
    sif,
    workbook,
)

# By their first bytes. Anything else is delimited text.
TABLE_READERS = {
    b"PAR1": parquet.read,
    b"PK\x03\x04": workbook.read,
    b"\xd0\xcf\x11\xe0": workbook.read,
}
# By their suffixes.
NETWORK_READERS = {
    ".graphml": graphml.read,
    ".xml": graphml.read,
    ".gml": gml.read,
    ".gexf": gexf.read,
    ".json": node_link.read,
    ".cyjs": node_link.read,
    ".net": pajek.read,
    ".paj": pajek.read,
    ".mtx": matrix_market.read,
    ".sif": sif.read,
}
