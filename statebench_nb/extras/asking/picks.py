"""Which choice a reply commits to. A sentence may make a claim, and the firmest claims decide."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

FINAL, STATED, PREDICATED, MENTIONED, ARGUED = range(5)  # the kinds of claim, firmest first
_IS = r"(?: +(?:is|was|would be|must be|should be|will be)\b *:?| *[:=])\s*"
_CUE = re.compile(
    rf"(?i)\b(?P<final>final +)?(?:answer(?: to [^.:\n]{{0,40}}?)?"
    rf"|(?:correct|right|best) +\w+){_IS}"
    r"|\bI(?:'d| would| will)? (?:choose|pick|select|go with) *:?\s*"
    r"|(?:答案|答え|정답|réponse|respuesta|resposta|risposta|antwort|ответ)"
    r"(?: correcta?e?)? *(?:是|为|は|은|est\b|es\b|ist\b|é|è)? *[:：]?\s*"
)
_DOUBT = re.compile(
    r"(?i)n['’]t\b|\?|\b(?:not|no|never|neither|nor|cannot|incorrect|wrong|false|too|unlike|except"
    r"|than|instead|perhaps|maybe|might|could|may|if|whether|unless|either|assum\w+|suppose"
    r"|eliminat\w+|rule[sd]? out|tempting|common|mistak\w+|some)\b"
)
_REASON = r"(?i:,? +(?:because|since|which|given)\b|, as\b| [-–—] |;)"
_SENTENCE_END = r"\n|。|(?<=[.!?])(?<!\b\w\.) +(?=[A-Z])"


def picked(text: str, choices: list[str], labels: list[str], cut_off: bool = False) -> int | None:
    """The index of the choice, or None if the reply commits to none or to several."""
    claims: dict[int, list[set[int]]] = {}
    for kind, named in _Listing(choices, labels).claims(text.strip(), cut_off):
        if named:
            claims.setdefault(kind, []).append(named)
    if not claims:
        return None
    firmest = claims[kind := min(claims)]
    named = firmest[-1] if kind == FINAL else set().union(*firmest)
    # A bare letter, after an argument that concluded only in other choices' words, says two things.
    argued = set().union(*claims.get(ARGUED, []))
    if kind == ARGUED or (
        kind == STATED and argued and not named & _Listing(choices, [])._named(text)[0]
    ):
        return None
    return min(named) if len({choices[at] for at in named}) == 1 else None


@dataclass
class _Listing:
    choices: list[str]
    labels: list[str]  # none, if the prompt did not list the choices

    def claims(self, text: str, cut_off: bool) -> Iterator[tuple[int, set[int]]]:
        for cue in _CUE.finditer(text):
            before = re.split(_SENTENCE_END, text[: cue.start()])[-1].rpartition(",")[2]
            phrase = re.split(_SENTENCE_END, text[cue.end() :])[0]
            if not _DOUBT.search(before) and (named := self._opening(phrase) or self._in(phrase)):
                listing = len(self._listed(text[cue.end() :].split("\n")[:2])) > 1
                yield FINAL if cue["final"] else STATED, set() if listing else named
        lines = list(filter(None, map(str.strip, text.split("\n"))))
        # A choice on the first or last line, unless the options are being repeated there.
        for edge in (lines[:2], [] if cut_off else lines[:-3:-1]):
            if (alone := self._listed(edge[:1])) and self._listed(edge) == alone:
                repeated = edge[0] == lines[0] and len(self._listed(lines)) > 2
                yield STATED, set() if repeated else alone
        sentences = [s for s in re.split(_SENTENCE_END, text) if s.strip()]
        everywhere = set().union(*(self._named(sentence)[0] for sentence in sentences))
        for number, sentence in enumerate(sentences):
            if not (named := self._in(sentence)):
                continue
            clause = self._named(re.split(_REASON, sentence)[0])[1]
            ends = number == 0 or (number == len(sentences) - 1 and not cut_off)
            if re.search(r"\0\W* is (?:the )?(?:correct|right|answer|best)\b", clause):
                yield STATED, named
            elif re.search(
                r"(?:\b(?:is|are|so|thus|therefore)|:),? (?:an? |the )?\0[\W\0]*$", clause
            ):
                yield PREDICATED if ends else ARGUED, named
            elif number == 0 and everywhere == named:
                yield MENTIONED, named

    def _listed(self, lines: list[str]) -> set[int]:
        """The choices that have a line to themselves, or open one with their label."""
        found = set[int]()
        for number, line in enumerate(lines):
            named, rest = self._named(line)
            step = re.match(r"\d+\. ", line) and not named  # of a numbered argument
            if re.fullmatch(r"[\W\0]*", rest) and named:
                found |= named | self._opening(line)
            elif (
                not step
                and re.match(r"\(?\w{1,2}(?:[.,:)\]]|$)", line)
                and (named or not number or len(line) < 5)
            ):
                found |= self._opening(line)
        return found

    def _opening(self, phrase: str) -> set[int]:
        """The label that a phrase opens with, and any other choice that goes with it."""
        if not self.labels:
            return set()
        one = rf"(?:(?:option|choice|letter) +)?[(\[]?({'|'.join(map(re.escape, self.labels))})"
        first = re.match(rf"(?i){one}(?![\w'’-]|[.,]\w)[)\]]?", phrase)
        if not first or "?" in phrase:
            return set()
        rest = phrase[first.end() :]
        more = re.match(rf"(?i) *(?:,|/|&|,? and|,? or) *{one}(?![\w'’-])", rest)
        is_word = first[0] in ("A", "a", "I", "i") or first[0].isdigit()
        if is_word and not more and re.match(r" +\w", rest) and not re.match(_REASON, rest):
            return set()
        if re.match(r" +(?:is|was)\b", rest) and _DOUBT.search(rest):
            return set()
        lower = [label.lower() for label in self.labels]
        named = {lower.index(label[1].lower()) for label in (first, more) if label}
        # "A. Jupiter", where A is Venus, says two things; so may "2", where 2 is also a text.
        texts, masked = self._named(rest if rest.strip(" .") else phrase)
        return named | (texts if re.match(r"\W*\0\W*$", masked) else set())

    def _in(self, sentence: str) -> set[int]:
        """The choices that its main clause names, unless it doubts or denies them."""
        clause = re.split(_REASON, self._named(sentence)[1])[0]
        if _DOUBT.search(clause) or "\0" not in clause:
            return set()
        return self._named(sentence, first=clause.count("\0"))[0]

    def _named(self, text: str, first: int | None = None) -> tuple[set[int], str]:
        """The choices in a text, or the `first` so many; and the text with NUL for each."""
        by_case = len({choice.lower() for choice in self.choices}) < len(set(self.choices))
        fold = str if by_case else str.lower
        places = {fold(choice): at for at, choice in enumerate(self.choices) if choice}
        nouns = {re.sub(r"^(?:an?|the) ", "", choice): at for choice, at in places.items()}
        places |= nouns if len(nouns) == len(places) else {}
        # The longest first, so that a choice inside another does not count.
        words = "|".join(map(re.escape, sorted(places, key=len, reverse=True))) or "(?!)"
        labels = "|".join(map(re.escape, self.labels)) or "(?!)"
        pattern = rf"(?<![\w.-])(?P<text>{words})(?![\w/]|[.,]\d)"
        pattern += rf"|(?:\b(?i:option|choice) +\(?|\()(?P<label>(?-i:{labels}))\b\)?"
        pattern += rf"|(?<!\S)(?P<mark>(?-i:{labels}))[.)](?= +(?:{words}))"
        flags = 0 if by_case else re.I
        named = {
            places.get(fold(m["text"]), -1)
            if m["text"]
            else self.labels.index(m["label"] or m["mark"])
            for m in list(re.finditer(pattern, text, flags))[:first]
        }
        return named - {-1}, re.sub(pattern, "\0", text, flags=flags)
