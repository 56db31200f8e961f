"""Writes `solvents.csv` and `candidates.csv`: made-up molecules, and a made-up boiling point."""

import random
from itertools import product

import pandas as pd

# Each part, with what it adds.
RINGS = {"": 0, "c1ccccc1": 110, "C1CCCCC1": 100, "c1ccncc1": 135, "C1CCOC1": 85, "c1ccsc1": 112}
RINGS |= {"C1CC1": 10, "C1CCNCC1": 125, "c1ccoc1": 65, "C1CCCC1": 72, "c1cncnc1": 140}
RINGS |= {"C1CCC1": 40, "c1ccc2ccccc2c1": 235, "C1COCCN1": 125, "C1CCCCCC1": 130}
CHAINS = {"C": 0, "CC": 24, "CCC": 46, "C(C)C": 34, "CCCC": 66, "COC": 40, "CC(C)C": 56}
ENDS = {"": 0, "O": 85, "N": 65, "Cl": 62, "Br": 84, "C(=O)O": 140, "C#N": 115, "F": 15}

random.seed(0)
rows = [
    (ring + chain + end, round(a + (b + c) * (1 - a / 500) + random.gauss(0, 5), 1))
    for (ring, a), (chain, b), (end, c) in product(RINGS.items(), CHAINS.items(), ENDS.items())
]
table = pd.DataFrame(rows, columns=["smiles", "boils_at"]).sample(frac=1, random_state=0)
table[:700].to_csv("solvents.csv", index=False)
table[["smiles"]][700:].to_csv("candidates.csv", index=False)
