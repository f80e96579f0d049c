"""A column of free text, such as prompts, as the weights of its words."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array
from rankabstain.preprocessing._categories import MOST_KEPT, count_texts

# Saved models rely on these settings, so they are spelled out and must not change.
_TF_IDF = {"lowercase": True, "token_pattern": r"(?u)\b\w+\b", "sublinear_tf": True, "norm": "l2"}
# This limits the size of a saved model.
_MOST_WORDS = 10_000
# The commonest words keep a feature each, which a tree can split on and a person can read.
_OWN_WORDS = 256
# All other words are summed up in this many topics.
_TOPICS = 32
# The features get this mean variance, which is about that of a category's indicator.
_VARIANCE = 0.15

# A word stands between spaces. So neither an id nor a formula such as SMILES has any.
_WORD = re.compile(r"(?<!\S)\W?[^\W\d_]+(?:['’-][^\W\d_]+)?\W{0,3}(?!\S)")
# A text with fewer words is rather a name, such as "New York".
_WORDS_IN_A_SENTENCE = 3
# Fewer different sentences than this are categories, such as the answers of a survey.
_FEWEST_SENTENCES = 10
# This many texts are enough to tell what a column holds.
_TEXTS_EXAMINED = 500


def is_free_text(table: CheckedTable, j: int) -> bool:
    """Whether a column holds sentences, which are mostly different or too many for categories."""
    if table.is_categorical(j):
        return False
    rows_by_text = count_texts(table, j)
    texts = [text for text in rows_by_text if text is not None]
    filled_rows = len(table) - rows_by_text.get(None, 0)
    if len(texts) < _FEWEST_SENTENCES or len(texts) <= min(filled_rows / 2, MOST_KEPT):
        return False
    examined = texts[:: 1 + len(texts) // _TEXTS_EXAMINED]
    sentences = sum(len(_WORD.findall(text)) >= _WORDS_IN_A_SENTENCE for text in examined)
    return sentences > len(examined) / 2


@dataclass
class Words:
    """TF-IDF weights of a column's commonest words, followed by topics of all its other words.

    Attributes
    ----------
    vocabulary : list of words
        Those that occur in two training rows or more, the commonest first.
    idf : ndarray of shape (words,)
        Each word's inverse document frequency.
    topics : ndarray of shape (other words, topics)
        A truncated SVD of the weights of the words that have no feature of their own.
    scale : float
        What all features are multiplied by.
    """

    vocabulary: list[str]
    idf: Array
    topics: Array
    scale: float

    @classmethod
    def learn(cls, table: CheckedTable, j: int) -> Self | None:
        """The words of a training column. None if no word occurs in two of its rows."""
        texts, codes = table.texts(j)
        vectorizer = TfidfVectorizer(min_df=2, max_features=_MOST_WORDS, **_TF_IDF)
        try:
            vectorizer.fit([texts[code] or "" for code in codes])
        except ValueError:  # The vocabulary is empty.
            return None
        commonest_first = np.argsort(vectorizer.idf_, kind="stable")
        vocabulary = vectorizer.get_feature_names_out()[commonest_first].tolist()
        words = cls(vocabulary, vectorizer.idf_[commonest_first], np.zeros((0, 0)), 1.0)

        weights = words._weights(table, j)
        # A few words more are better kept than compressed.
        if len(vocabulary) > _OWN_WORDS + _TOPICS:
            reducer = TruncatedSVD(min(_TOPICS, len(table)), random_state=0)
            # Equal texts have no variance, of which the reducer would report shares.
            with serial_blas(), np.errstate(all="ignore"):
                reducer.fit(weights[:, _OWN_WORDS:])
            words.topics = np.ascontiguousarray(reducer.components_.T)
        variance = words._features(weights).var(axis=0).mean()
        if variance > 1e-12:
            words.scale = float(np.sqrt(_VARIANCE / variance))
        return words

    @property
    def _own_words(self) -> int:
        """How many words have a feature to themselves."""
        return len(self.vocabulary) - len(self.topics)

    @cached_property
    def _vectorizer(self) -> TfidfVectorizer:
        vectorizer = TfidfVectorizer(vocabulary=self.vocabulary, **_TF_IDF)
        vectorizer.idf_ = self.idf
        return vectorizer

    def _weights(self, table: CheckedTable, j: int) -> sparse.csr_matrix:
        """(n, words): the TF-IDF weights. Each distinct text is read once."""
        texts, codes = table.texts(j)
        present, place = np.unique(codes, return_inverse=True)
        return self._vectorizer.transform([texts[code] or "" for code in present])[place]

    def _features(self, weights: sparse.csr_matrix) -> Array:
        """(n, features) from the weights."""
        of_words = weights[:, : self._own_words].toarray()
        of_topics = weights[:, self._own_words :] @ self.topics
        return np.hstack([of_words, of_topics]) * self.scale

    def names(self, column: str) -> list[str]:
        """A name for each feature."""
        names = [f"{column} has {word}" for word in self.vocabulary[: self._own_words]]
        return names + [f"{column} topic {k + 1}" for k in range(self.topics.shape[1])]

    def encode(self, table: CheckedTable, j: int) -> Array:
        """(n, features). A gap, or a text of unknown words, has 0 throughout."""
        return self._features(self._weights(table, j))

    def warn_of_unseen(self, table: CheckedTable, j: int) -> None:
        """Warn if most new texts have no word of training, as in another language."""
        texts, codes = table.texts(j)
        sample = table.take(slice(None, None, 1 + len(codes) // _TEXTS_EXAMINED))
        _, sample_codes = sample.texts(j)
        # The last of the texts is the gap.
        is_filled = sample_codes != len(texts) - 1
        known_words = self._weights(sample, j).getnnz(axis=1)[is_filled]
        if np.count_nonzero(known_words) < len(known_words) / 2:
            table.warn_of_column(
                j,
                "mostly holds texts without any word that training knew. Those rows are predicted "
                "as if they were empty.",
            )

    def export(self) -> Fields:
        """The fields of a saved column."""
        return {
            "kind": "words",
            "vocabulary": self.vocabulary,
            "idf": self.idf,
            "topics": self.topics,
            "scale": self.scale,
        }

    @classmethod
    def restore(cls, record: Record) -> Self:
        """The inverse of `export`."""
        vocabulary = record.items("vocabulary")
        are_words = len(vocabulary) > 0 and all(isinstance(word, str) for word in vocabulary)
        are_distinct = are_words and len(set(vocabulary)) == len(vocabulary)
        record.require(are_distinct, "vocabulary", "hold distinct words")
        idf = record.array("idf", (len(vocabulary),), 0, 1000)
        topics = record.array("topics", (None, None), -2, 2)
        fits = len(topics) < len(vocabulary) and topics.shape[1] <= len(topics)
        record.require(fits, "topics", "have fewer rows than words, and no more columns than rows")
        return cls(vocabulary, idf, topics, record.number("scale", 0, 1e9))
