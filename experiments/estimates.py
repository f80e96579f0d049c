"""The error of the estimated Mallows marginals, against 100,000 fresh samples of 100 labels.

    python experiments/estimates.py

The samples' own noise adds about 0.005 to each largest difference.
"""

import warnings

import numpy as np
import pandas as pd
from _common import parser, save

import rankabstain as ra

THETAS = {
    "footrule": [0.01, 0.1, 1],
    "spearman": [0.0001, 0.01, 1],
    "spearman_rho": [0.1, 1, 5, 6, 7, 8],
}


def main() -> None:
    args, rows = parser(__doc__).parse_args(), []
    warnings.filterwarnings("ignore", "Mallows with distance")
    for distance, thetas in THETAS.items():
        for theta in thetas:
            model = ra.Mallows(range(100), theta, distance)
            sample = model.sample(100_000, random_state=1).astype(np.int8)
            frequencies = np.array([(sample[:, [i]] < sample).mean(axis=0) for i in range(100)])
            rows.append([distance, theta, abs(frequencies - model.pairwise()).max()])
            print(*rows[-1], flush=True)
    save(args, "estimates", pd.DataFrame(rows, columns=["distance", "theta", "largest difference"]))


if __name__ == "__main__":
    main()
