"""What a saved stack costs: its size beside its pickle, and a whole command beside the imports.

python experiments/saving.py [SET ...]
"""

import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from _common import load, parser, race, save

import rankabstain as ra


def python(*words: str | Path) -> None:
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("sets", nargs="*", default=["bundled-iris", "digits"])
    args, rows = options.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        model, new = Path(folder, "stack.model"), Path(folder, "new.csv")
        for name in args.sets:
            X, Y = load(name, args)
            ra.save(stack := ra.StackingRanker(n_jobs=-1, random_state=0).fit(X, Y), model)
            X[:5].to_csv(new, index=False)
            ours, imports = race(
                partial(python, "-m", "rankabstain", "predict", model, new),
                partial(python, "-c", "import numba, pandas, sklearn.ensemble"),
            )
            rows[name] = {
                "MB": model.stat().st_size / 1e6,
                "times the pickle": model.stat().st_size / len(pickle.dumps(stack)),
                "seconds to predict": ours,
                "times the imports": ours / imports,
            }
    table = pd.DataFrame(rows).T
    print(table.round(2).to_string())
    save(args, "saving", table.reset_index(names="set"))


if __name__ == "__main__":
    main()
