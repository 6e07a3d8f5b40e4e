"""Who gave each of the ledger's answers, and what those answers show about each tier."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from airflow_crowder.config.job import Job
from airflow_crowder.core.history import Standing
from airflow_crowder.core.questions import CONTROLS, Answer, Purpose, Question, Vote
from airflow_crowder.core.records import RecordId
from airflow_crowder.votes.standing import chance_of_guessing, chance_of_repeating, error_rate

_Pair = frozenset[RecordId]
# An untrusted tier is of no use if it has been unsure of more than this share of at least so many questions.
# The last tier pauses the job instead.
_MOST_UNSURE, _ANSWERS_TO_TELL = 0.9, 30


def read_tiers(
    job: Job, questions: Sequence[Question], votes: Sequence[Vote]
) -> tuple[dict[str, int], list[Standing]]:
    """Return the number of each question's tier by its key, and each tier's standing.

    The job's tiers come first. One that has left or was renamed keeps its own answers, and the trust that it had.
    """
    numbers = {(tier.name, tier.trusted): number for number, tier in enumerate(job.tiers)}
    own = {
        question.key: (tier.name, tier.trusted)
        for tier, held in job.by_tier(questions)
        for question in held
        if question.tier.partition(" (")[0]
        in ("", tier.name.partition(" (")[0])  # "(trusted)" comes and goes
    }
    tier_of = {
        q.key: numbers.setdefault(own.get(q.key, (q.tier, bool(q.trusted))), len(numbers)) for q in questions
    }
    trust, by_key = [trusted for _, trusted in numbers], {question.key: question for question in questions}
    answers: list[list[tuple[Question, Vote]]] = [[] for _ in trust]
    sample: dict[_Pair, Answer] = {}
    for vote in votes:
        question, number = by_key[vote.question], tier_of[vote.question]
        answers[number].append((question, vote))
        if question.purpose == Purpose.SAMPLE and trust[number] and vote.answer != Answer.UNSURE:
            sample[frozenset((question.left, question.right))] = vote.answer
    return tier_of, [
        _standing(given, {} if trusted else sample, trusted, number < len(job.tiers) - 1)
        for number, (given, trusted) in enumerate(zip(answers, trust, strict=True))
    ]


def _standing(
    answers: Sequence[tuple[Question, Vote]], sample: Mapping[_Pair, Answer], trusted: bool, passes_on: bool
) -> Standing:
    said: defaultdict[_Pair, list[Answer]] = defaultdict(list)
    controls: list[tuple[Answer, Answer]] = []  # each truth, and the answer
    for question, vote in answers:
        if vote.answer == Answer.UNSURE:
            continue
        if question.purpose in CONTROLS:
            controls.append((Answer.of(question.purpose == Purpose.CONTROL_MATCH), vote.answer))
        else:
            said[frozenset((question.left, question.right))].append(vote.answer)
    checked = [(truth, said[pair][0]) for pair, truth in sample.items() if pair in said]
    repeats = Counter(some[0] == some[1] for some in said.values() if some[1:])
    known, yes, no = Counter(controls + checked), Answer.YES, Answer.NO
    guesses = chance_of_guessing((known[yes, yes], known[yes, no]), (known[no, no], known[no, yes]))
    unsure = sum(vote.answer == Answer.UNSURE for _, vote in answers)
    if passes_on and len(answers) >= _ANSWERS_TO_TELL and unsure > _MOST_UNSURE * len(answers):
        guesses = 1
    return Standing(
        trusted=trusted,
        error=0 if trusted else error_rate(known[yes, yes] + known[no, no], known[yes, no] + known[no, yes]),
        guesses=0 if trusted else guesses,
        repeats=chance_of_repeating(repeats[True], repeats[False], len({vote.worker for _, vote in answers})),
        controls=(sum(truth == answer for truth, answer in controls), len(controls)),
        sample=(sum(truth == answer for truth, answer in checked), len(checked)),
    )
