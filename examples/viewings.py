"""Write viewings.csv and pairs.csv: made-up users, who mostly watch films of two tastes each."""

import numpy as np
import pandas as pd

USERS, FILMS, TASTES = 800, 300, 15

random = np.random.default_rng(0)
tastes = random.integers(TASTES, size=(USERS, 2))
users = random.integers(USERS, size=8000)
taste = np.where(
    random.random(len(users)) < 0.85,
    tastes[users, random.integers(2, size=len(users))],
    random.integers(TASTES, size=len(users)),
)
# Within a taste, the first films are the popular ones.
films = taste + TASTES * (random.random(len(users)) ** 2 * FILMS / TASTES).astype(int)
viewings = pd.DataFrame({"user_id": users + 1, "movie_id": films + 1}).drop_duplicates()
viewings.to_csv("viewings.csv", index=False)
pd.DataFrame({"user_id": 1, "movie_id": [1, 2, 3]}).to_csv("pairs.csv", index=False)
