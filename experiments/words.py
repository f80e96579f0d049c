"""Free text as a feature: the command line beside pipelines that are built by hand.

    python experiments/words.py made_up alpaca --data DIR

"alpaca" reads AlpacaEval's prompts and a judge model's scores from DIR/attributes.
"""

import contextlib
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from _common import parser, run_parts
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import rankabstain as ra
from rankabstain.cli import main as command

LETTERS = np.array(list("abcdefghijklmnopqrstuvwxyz"))


def by_the_command_line(texts: pd.Series, scores: pd.DataFrame, new: pd.Series) -> pd.DataFrame:
    """Ranks for the new texts, from `fit` and `predict` with their default ranker."""
    labels = list(scores)
    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stderr(io.StringIO()):
        old_file, new_file, model, out = (
            str(Path(name, file)) for file in ("old.csv", "new.csv", "model", "out.jsonl")
        )
        scores.assign(text=texts).to_csv(old_file, index=False)
        new.rename("text").to_csv(new_file, index=False)
        assert not command(["fit", old_file, "--scores", ",".join(labels), "--out", model])
        assert not command(["predict", model, new_file, "--top", str(len(labels)), "--out", out])
        orders = [json.loads(line)["shortlist"] for line in Path(out).read_text().splitlines()]
    return ra.rankings.from_orders(orders, labels)


def compare(texts: pd.Series, scores: pd.DataFrame, train: np.ndarray, test: np.ndarray) -> dict:
    Y = ra.rankings.from_scores(scores)
    ranks = by_the_command_line(texts.iloc[train], scores.iloc[train], texts.iloc[test])
    taus = {"command line": ra.metrics.kendall_tau_score(Y.iloc[test], ranks)}
    by_hand = {
        "TF-IDF, linear": [ra.LinearRanker()],
        "TF-IDF, SVD, stack": [TruncatedSVD(50, random_state=0), ra.StackingRanker(random_state=0)],
        "constant": [ra.ConsensusRanker()],
    }
    for name, steps in by_hand.items():
        pipeline = make_pipeline(TfidfVectorizer(min_df=2), *steps)
        pipeline.fit(texts.iloc[train], Y.iloc[train])
        taus[name] = pipeline.score(texts.iloc[test], Y.iloc[test])
    return taus


def sentences(topics: int, synonyms: int, fillers: int, n: int) -> tuple[pd.Series, pd.DataFrame]:
    """Each sentence has one word of its topic among ten others. The topic sets the scores."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(LETTERS, 6)) for _ in range(topics * synonyms + fillers)])
    topic = rng.integers(topics, size=n)
    telling = words[topic * synonyms + rng.integers(synonyms, size=n)]
    # As in real text, the k-th commonest word is about 1 / k as common as the first.
    frequencies = 1 / np.arange(1, fillers + 1)
    others = rng.choice(words[-fillers:], (n, 10), p=frequencies / frequencies.sum())
    texts = [" ".join(rng.permutation(row)) for row in np.column_stack([telling, others])]
    scores = 3 * rng.normal(size=(topics, 5))[topic] + rng.gumbel(size=(n, 5))
    return pd.Series(texts), pd.DataFrame(scores, columns=list("abcde"))


def made_up(args) -> pd.DataFrame:
    rows = {}
    for topics, synonyms, fillers in [(4, 1, 50), (4, 8, 500), (12, 8, 3000)]:
        texts, scores = sentences(topics, synonyms, fillers, 1500)
        name = f"{topics} topics of {synonyms} words, {fillers} other words"
        rows[name] = compare(texts, scores, np.arange(1000), np.arange(1000, 1500))
    return pd.DataFrame(rows).T


def alpaca(args) -> pd.DataFrame:
    folder = Path(args.data, "attributes")
    texts = pd.read_csv(folder / "alpacaeval_prompts.csv", index_col="prompt").text
    lines = pd.read_csv(folder / "alpacaeval_scores.csv")
    scores = lines.pivot(index="prompt", columns="model", values="p_win").loc[texts.index]
    folds = KFold(5, shuffle=True, random_state=0).split(texts)
    return pd.DataFrame([compare(texts, scores, *fold) for fold in folds]).agg(["mean", "sem"])


if __name__ == "__main__":
    run_parts(parser(__doc__), "words", made_up, alpaca)
