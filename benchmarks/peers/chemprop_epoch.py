"""The CPU seconds of Chemprop's default epoch on one thread. Run it with Chemprop's own Python.

It takes a file of `smiles`, `label` and `split`. Molecules are featurised beforehand, and the loop
is plain, so Lightning's share of the time is left out.
"""

import sys
import time

import pandas as pd
import torch
from chemprop import data, models, nn


def loader(rows, shuffle):
    pairs = zip(rows["smiles"], rows[["label"]].to_numpy(), strict=True)
    molecules = data.MoleculeDataset([data.MoleculeDatapoint.from_smi(*each) for each in pairs])
    molecules.cache = True
    return data.build_dataloader(molecules, batch_size=64, num_workers=0, shuffle=shuffle)


def epoch(model, optimiser, train, validation):
    started = time.process_time()
    for batch in train:
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(model(batch.bmg), batch.Y).backward()
        optimiser.step()
    with torch.no_grad():
        for batch in validation:
            model(batch.bmg)
    return time.process_time() - started


if __name__ == "__main__":
    torch.set_num_threads(1)
    table = pd.read_csv(sys.argv[1])
    loaders = [loader(table[table["split"] == e], e == "train") for e in ("train", "validation")]
    model = models.MPNN(nn.BondMessagePassing(), nn.NormAggregation(), nn.RegressionFFN())
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    print(min(epoch(model, optimiser, *loaders) for _ in range(3)))
