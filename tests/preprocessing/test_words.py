"""Free text as a feature."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import rankabstain as ra
from rankabstain.preprocessing import Preparer

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FILLERS = [a + b + c for a in "bdfgklmn" for b in "aeiou" for c in "prstvwxyzh"]
TOPICS = ["python", "poem", "integral"]


def prompts(n, seed=0):
    """Sentences, and rankings in which the label of a sentence's topic tends to come first."""
    rng = np.random.default_rng(seed)
    topic = rng.integers(3, size=n)
    texts = [" ".join(rng.permutation([TOPICS[k], *rng.choice(FILLERS, 7)])) for k in topic]
    worths = 3 * np.array([[2, 1, 0], [0, 2, 1], [1, 0, 2]])[topic]
    return pd.DataFrame({"prompt": texts}), 20 - worths - rng.gumbel(size=(n, 3))


def test_the_commonest_words_are_scikit_learns_tf_idf():
    X, _ = prompts(300)
    preparer = Preparer().fit(X)
    found = pd.DataFrame(preparer.transform(X), columns=preparer.get_feature_names_out())
    vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True).fit(X.prompt)
    expected = vectorizer.transform(X.prompt)[:, vectorizer.vocabulary_["poem"]].toarray().ravel()
    assert_allclose(
        found["prompt has poem"] / found["prompt has poem"].max(), expected / expected.max()
    )
    assert preparer.kinds_.tolist() == ["words"]
    assert found.columns[-1] == "prompt topic 32"


@pytest.mark.slow
@pytest.mark.parametrize("ranker", [ra.LinearRanker(), ra.ForestRanker(30, random_state=0)])
def test_a_ranker_learns_from_words_as_a_hand_built_pipeline_does(ranker):
    X, Y = prompts(300)
    new, truth = prompts(300, seed=1)
    by_hand = make_pipeline(TfidfVectorizer(), TruncatedSVD(50, random_state=0), ra.LinearRanker())
    expected = by_hand.fit(X.prompt, Y).score(new.prompt, truth)
    assert ranker.fit(X, Y).score(new, truth) > max(expected - 0.01, 0.8)


@pytest.mark.parametrize(
    "text",
    [
        lambda k: f"run-{k:04}",
        lambda k: "CC(=O)N" + "C" * k + "c1ccccc1",
        lambda k: f"sample {k} / {k + 1} / {k + 2}",
        lambda k: f"{FILLERS[k]} {FILLERS[k + 1]}".title(),
    ],
    ids=["ids", "SMILES", "codes", "names"],
)
def test_what_is_no_sentence_keeps_its_warning(text):
    with pytest.warns(UserWarning, match="'name' has 40 different texts in 40 rows"):
        preparer = Preparer().fit(pd.DataFrame({"name": [text(k) for k in range(40)]}))
    assert preparer.kinds_.tolist() == ["text"]


def test_repeated_sentences_are_categories():
    answers = pd.concat([prompts(12)[0]] * 5)
    assert Preparer().fit(answers).kinds_.tolist() == ["text"]
    assert Preparer(words=["prompt"]).fit(answers).kinds_.tolist() == ["words"]


def test_the_user_has_the_last_word():
    X = prompts(40)[0].assign(tags=[f"{TOPICS[k % 3]} {FILLERS[k]}" for k in range(40)])
    with pytest.warns(UserWarning, match="'prompt' has 40 different texts"):
        assert Preparer(words="tags").fit(X).kinds_.tolist() == ["text", "words"]
    with pytest.warns(UserWarning, match="'prompt' has 40 different texts"):
        assert Preparer().fit(X[["prompt"]].astype("category")).kinds_.tolist() == ["text"]
    with pytest.raises(ValueError, match="words names the column 'Tags', which X does not have"):
        Preparer(words=["Tags"]).fit(X)


def test_gaps_and_unknown_words_say_nothing():
    X, _ = prompts(60)
    X.loc[:9, "prompt"] = None
    preparer = Preparer().fit(X)
    assert_array_equal(preparer.transform(X[:1]), 0)
    with pytest.warns(UserWarning, match="'prompt' mostly holds texts without any word"):
        assert_array_equal(preparer.transform({"prompt": "Bitte ein Gedicht"}), 0)


def test_a_loaded_preparer_is_fitted_again_to_the_same_words():
    X = pd.DataFrame({"size": range(30), "tags": ["red fast", "red slow", "blue slow"] * 10})
    ra.save(Preparer(words=["tags"]).fit(X), "model")
    assert ra.load("model").fit(X).kinds_.tolist() == ["number", "words"]
