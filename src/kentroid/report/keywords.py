"""The words that mark each cluster's texts."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence

_KEYWORDS = 6  # of a cluster
_LEAST_LIFT = 1.5  # a keyword is this many times as common in its cluster as in all texts
_LEAST_TEXTS = 2  # that have the word; one text says nothing of its cluster
_STEM = 5  # words that agree in this many letters count as forms of one
_IDEOGRAPHS = "぀-ヿ㐀-鿿"
_ADDRESS = re.compile(r"(?<!\S)\S*(?:@|://|\w\.\w\w)\S*")  # of a mailbox, an account or a site
# Chinese and Japanese put no space between words, so pairs of characters stand for them.
_WORD = re.compile(rf"(?<![^\W{_IDEOGRAPHS}])[^\W\d_{_IDEOGRAPHS}]{{3,30}}(?![^\W{_IDEOGRAPHS}]|['\u2019]t)")
_PAIR = re.compile(rf"(?=([{_IDEOGRAPHS}]{{2}}))")
_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """about after all also and any are been before being between but can could did does each especially
        for from had has have having her his how into its just more most not off often one only other our out
        over she some someone something such than that the their them then there these they this those
        through used usually very was were what when where which while who whose will with would you your""",
    )
)


def words_of(text: str) -> set[str]:
    """Its words as typed, without numbers, codes and addresses."""
    if "@" in text or "." in text:
        text = _ADDRESS.sub(" ", text)
    return {*_WORD.findall(text), *(() if text.isascii() else _PAIR.findall(text))}


def find_keywords(
    texts: Sequence[Collection[str]], labels: Sequence[int], weights: Sequence[float], k: int
) -> list[list[str]]:
    """For each label below k, the words of the largest p log(p / q), where `texts` hold lower-case words.

    p is the share of the cluster's texts that have the word, and q that of all. Each text stands for
    `weights` rows, which is the same number throughout a cluster.
    """
    counts: dict[int, Counter[str]] = {label: Counter() for label in labels}
    for words, label in zip(texts, labels, strict=True):
        counts[label].update(words)
    sizes, weight_of, total = Counter(labels), dict(zip(labels, weights, strict=True)), sum(weights)
    overall: dict[str, float] = {}
    for label, own in counts.items():
        for word, count in own.items():
            overall[word] = overall.get(word, 0) + count * weight_of[label] / total
    found: list[list[str]] = []
    for label in range(k):
        # No word can be commoner in a cluster than the inverse of its share allows.
        lift = min(_LEAST_LIFT, (1 + total / (sizes[label] * weight_of.get(label, 0) or total)) / 2)
        scores = {
            word: share * math.log(share / overall[word])
            for word, count in counts.get(label, {}).items()
            if count >= _LEAST_TEXTS
            and word not in _FUNCTION_WORDS
            and (share := count / sizes[label]) > lift * overall[word]
        }
        by_stem: dict[str, str] = {}
        for word in sorted(scores, key=lambda word: (-scores[word], word)):
            by_stem.setdefault(word.removesuffix("s")[:_STEM], word)
        found.append(list(by_stem.values())[:_KEYWORDS])
    return found
