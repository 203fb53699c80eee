"""The names, numbers and noun phrases of an English sentence, found by rule and so roughly."""

import re
from itertools import groupby


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DETERMINERS = _words(
    "a an the this these those my your his her its our their some any no each every another"
)
_BEFORE_A_VERB = _words(
    "to not never i you he she it we they who has have had having is are was were am be been being "
    "do does did will would can could shall should may might must"
)
_OTHER_FUNCTION_WORDS = _words(
    "about above according across after again against ahead all along already also although amid "
    "among and around as at away back because before behind below between both but by despite down "
    "during for from here him how however if in including into just less like me more most near "
    "nor now of off on only onto or out over since so still such than that them then there though "
    "through too towards under until up upon us very what when where whether which while whom "
    "whose why with within without yet"
)
_COMMON_VERBS = _words(
    "ate beat became become becomes began begins bought broke brought built came caught comes died "
    "drew drove fell felt found gave gets gives goes gone got grew held kept knew led left lost "
    "made makes met paid put ran rose said sat saw say says seen sent showed shown sold spent "
    "stood struck taken takes tells thought told took wants went won wrote"
)
_FUNCTION_WORDS = _DETERMINERS | _BEFORE_A_VERB | _OTHER_FUNCTION_WORDS

# A word keeps its inner marks, as in "£1.5m" and "O'Neill". Any other mark is a token.
_TOKEN = re.compile(r"(?P<word>[$£€]?\w+(?:[-'’.,:]\w+)*%?)|\S")
_VERB_OR_ADVERB = re.compile(r"\w{2,}[^e]ed|\w{3,}(ing|ly)")
_CONTRACTION = re.compile(r"\w+(n['’]t|['’](m|re|ve|ll|d))|(it|he|she|that|there)['’]s")


def noun_phrases(sentence: str) -> list[str]:
    """Each run of words between punctuation, function words and likely verbs, once."""
    tokens = list(_TOKEN.finditer(sentence))
    before = ["", *(token[0].lower() for token in tokens)]
    kept = map(_is_nominal, tokens, before)
    phrases = []
    for is_kept, group in groupby(zip(kept, tokens, strict=True), key=lambda pair: pair[0]):
        if is_kept:
            run = [token for _, token in group]
            phrases.append(sentence[run[0].start() : run[-1].end()])
    return list(dict.fromkeys(phrases))


def _is_nominal(token: re.Match[str], before: str) -> bool:
    if not (word := token["word"]):
        return False
    is_capitalised = word[0].isupper() and len(word) > 1
    if is_capitalised and (word.isupper() or before.isalnum()):  # "US", "in May"
        return True
    if word.lower() in _FUNCTION_WORDS or _CONTRACTION.fullmatch(word.lower()):
        return False
    if is_capitalised or before in _DETERMINERS or any(map(str.isdigit, word)):
        return True
    return not (
        before in _BEFORE_A_VERB or word in _COMMON_VERBS or _VERB_OR_ADVERB.fullmatch(word)
    )
