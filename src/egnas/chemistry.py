"""Molecules from SMILES, by RDKit. It imports little, so that a process for it starts quickly."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

# Some descriptors take the cube of a molecule's size.
MAX_ATOMS, MAX_CHARACTERS = 1000, 10_000
# Together these take longer than all the others, and add little to them.
SLOW_DESCRIPTORS = r"qed|BCUT.*|Bertz.*|.*Ipc|Chi[34].*|Kappa3|FpDensity.*|SPS|NumUnspec.*"
# Per property of an atom, the values that have a feature each. One more stands for the others.
ATOM_VALUES = (
    (6, 7, 8, 9, 16, 17, 35, 53, 15, 5, 14, 34, 1, 11),  # element
    (0, 1, 2, 3, 4),  # neighbours
    (0, 1, 2),  # hydrogens
    (0, 1, -1),  # charge
    (2, 3, 4),  # hybridisation
    (0,),  # aromatic
    (0, 3, 4, 5, 6),  # smallest ring
    (0,),  # stereocentre
    (0, 1),  # rings
)
# A bond's kind is a number with these digits: its order, conjugation, ring and stereo.
BOND_DIGITS = 5, 2, 2, 3
_ORDERS, _STEREO = {1: 0, 2: 1, 3: 2, 12: 3}, {2: 1, 4: 1, 3: 2, 5: 2}
# The substructures whose importance is measured, as SMARTS.
GROUPS = {
    "aromatic ring": "a",
    "aliphatic ring": "[R;A]",
    "carbon chain": "[CX4;R0;H2][CX4;R0;H2]",
    "halogen": "[F,Cl,Br,I]",
    "hydroxyl": "[OX2H;!$(OC=O)]",
    "ether": "[OX2;$(O([#6])[#6]);!$(OC=O)]",
    "ketone or aldehyde": "[CX3;!$(C[#7,#8,#16])]=O",
    "carboxylic acid": "C(=O)[OH,O-]",
    "ester": "C(=O)[OX2H0]",
    "amide": "C(=O)[NX3]",
    "amine": "[NX3,NX4;!$(N[C,S]=O);!$(N~O)]",
    "aromatic nitrogen": "n",
    "nitro": "[N+](=O)[O-]",
    "nitrile": "C#N",
    "alkene or alkyne": "C=,#C",
    "sulfur": "[#16]",
    "phosphorus": "[#15]",
}


class Molecules(NamedTuple):
    """Those that could not be read have no atoms."""

    # Per molecule: how many atoms, bonds and entries of the fingerprint it has.
    counts: np.ndarray
    # A row per atom: the properties of `ATOM_VALUES`, then its charge, logP, refractivity and TPSA.
    atoms: np.ndarray
    # A row per bond: its two atoms, counted within the molecule, and its kind.
    bonds: np.ndarray
    # A row per entry of the unfolded Morgan fingerprint: its hash and its count.
    fingerprints: np.ndarray
    descriptors: np.ndarray
    # A row per molecule: its SMILES without stereochemistry, and its Bemis-Murcko scaffold.
    names: np.ndarray


def descriptor_names() -> tuple[str, ...]:
    return tuple(name for name in _descriptors() if not re.fullmatch(SLOW_DESCRIPTORS, name))


def parsed(smiles: str | None) -> Any:
    """None unless all of the text is one molecule within the limits."""
    from rdkit import Chem, rdBase

    if not smiles or not smiles.isascii() or len(smiles) > MAX_CHARACTERS:
        return None
    settings = Chem.SmilesParserParams()
    # Or "CC O" would be ethane with a name.
    settings.parseName = False
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles.strip(), settings)
    return molecule if molecule and 0 < molecule.GetNumAtoms() <= MAX_ATOMS else None


def without_atoms(molecule: Any, atoms: Iterable[int]) -> str:
    """The SMILES of what is left. Hydrogens take the places of the lost bonds."""
    from rdkit import Chem

    rest, gone = Chem.RWMol(molecule), {*atoms}
    Chem.Kekulize(rest, clearAromaticFlags=True)
    for at in sorted(gone, reverse=True):
        for neighbour in rest.GetAtomWithIdx(at).GetNeighbors():
            neighbour.SetNoImplicit(False)
        rest.RemoveAtom(at)
    Chem.SanitizeMol(rest, catchErrors=True)
    return str(Chem.MolToSmiles(rest))


def functional_groups(molecule: Any) -> dict[str, set[int]]:
    """The atoms of each of `GROUPS` that it has."""
    found = {name: molecule.GetSubstructMatches(each) for name, each in _patterns().items()}
    return {name: {*chain(*matches)} for name, matches in found.items() if matches}


def drawing(molecule: Any) -> tuple[list[str], np.ndarray, list[tuple[int, int]]]:
    """Its atoms' elements, their places in a plane, and its bonds."""
    from rdkit.Chem import rdDepictor

    rdDepictor.Compute2DCoords(molecule)
    bonds = [(each.GetBeginAtomIdx(), each.GetEndAtomIdx()) for each in molecule.GetBonds()]
    elements = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    return elements, molecule.GetConformer().GetPositions()[:, :2], bonds


def read_molecules(smiles: Sequence[str | None], descriptors: Sequence[str]) -> Molecules:
    from rdkit import rdBase

    functions = [_descriptors()[name] for name in descriptors]
    with rdBase.BlockLogs(), np.errstate(all="ignore"):
        rows = [_described(_canonical(each), functions) for each in smiles]
    atoms, bonds, fingerprints, values, names = zip(*rows, strict=True)

    def joined(parts: Sequence[list[Any]], kind: type, width: int) -> np.ndarray:
        return np.array([row for part in parts for row in part], kind).reshape(-1, width)

    properties = joined(atoms, np.float32, len(ATOM_VALUES) + 4)
    # In steps, so that atoms fall into few kinds, each of which a network computes once.
    properties[:, -4] = np.rint(8 * properties[:, -4]) / 8
    return Molecules(
        np.array([[*map(len, row[:3])] for row in rows]),
        properties,
        joined(bonds, np.int32, 3),
        joined(fingerprints, np.uint32, 2),
        np.array(values, float),
        np.array(names, object),
    )


def _canonical(smiles: str | None) -> Any:
    """With its atoms in one order, however it was written, so that every sum rounds alike."""
    from rdkit import Chem

    if (molecule := parsed(smiles)) is None:
        return None
    for atom in molecule.GetAtoms() if ":" in str(smiles) else ():
        atom.SetAtomMapNum(0)
    return Chem.MolFromSmiles(Chem.MolToSmiles(molecule)) or molecule


def _described(molecule: Any, functions: list[Any]) -> tuple[list[Any], ...]:
    from rdkit import Chem

    values = [np.nan] * len(functions)
    if molecule is None:
        return [], [], [], values, ["", ""]
    for at, function in enumerate(functions):
        # Some know no parameters for a metal.
        with suppress(ValueError, RuntimeError, ArithmeticError):
            values[at] = function(molecule)
    bonds = [
        (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), _bond_kind(bond))
        for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))
    ]
    counts = _morgan().GetSparseCountFingerprint(molecule).GetNonzeroElements()
    atoms = _atoms(molecule)
    Chem.RemoveStereochemistry(molecule)
    names = [Chem.MolToSmiles(molecule, isomericSmiles=False), _scaffold(molecule)]
    return atoms, bonds, [*counts.items()], values, names


def _atoms(molecule: Any) -> list[tuple[float, ...]]:
    from rdkit.Chem import rdMolDescriptors, rdPartialCharges

    rdPartialCharges.ComputeGasteigerCharges(molecule)
    crippen, rings = rdMolDescriptors._CalcCrippenContribs(molecule), molecule.GetRingInfo()
    areas = rdMolDescriptors._CalcTPSAContribs(molecule)
    return [
        (
            *(atom.GetAtomicNum(), atom.GetDegree(), atom.GetTotalNumHs(), atom.GetFormalCharge()),
            *(int(atom.GetHybridization()), atom.GetIsAromatic(), rings.MinAtomRingSize(at)),
            *(int(atom.GetChiralTag()), rings.NumAtomRings(at)),
            *(4 * atom.GetDoubleProp("_GasteigerCharge"), 2 * logp, volume / 4, areas[at] / 20),
        )
        for at, (logp, volume) in enumerate(crippen)
        for atom in [molecule.GetAtomWithIdx(at)]
    ]


def _bond_kind(bond: Any) -> int:
    order, stereo = _ORDERS.get(int(bond.GetBondType()), 4), _STEREO.get(int(bond.GetStereo()), 0)
    return int(((order * 2 + bond.GetIsConjugated()) * 2 + bond.IsInRing()) * 3 + stereo)


def _scaffold(molecule: Any) -> str:
    from rdkit import Chem
    from rdkit.Chem.Scaffolds.MurckoScaffold import GetScaffoldForMol

    with suppress(ValueError, RuntimeError):
        return str(Chem.MolToSmiles(GetScaffoldForMol(molecule), isomericSmiles=False))
    return ""


@cache
def _descriptors() -> dict[str, Any]:
    from rdkit.Chem import Descriptors

    return dict(Descriptors.descList)


@cache
def _patterns() -> dict[str, Any]:
    from rdkit import Chem

    return {name: Chem.MolFromSmarts(smarts) for name, smarts in GROUPS.items()}


@cache
def _morgan() -> Any:
    from rdkit.Chem import rdFingerprintGenerator

    return rdFingerprintGenerator.GetMorganGenerator(radius=2)
