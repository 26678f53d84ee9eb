"""Two values are shown by where they differ."""

import random

from crawler.report.differences import differences

TEXT = " ".join(f"word{number}" for number in range(400))


def marked(side):
    return [piece.text for piece in side if piece.differs]


def test_short_values_are_shown_as_they_are():
    assert differences("Lamp", "Lamps") is None and differences(None, TEXT) is None


def test_each_difference_is_marked_with_a_little_around_it():
    old, new = differences(TEXT, TEXT.replace("word100", "lamp").replace("word300", "oil"))
    assert (marked(old), marked(new)) == (["word100", "word300"], ["lamp", "oil"])
    assert sum(len(piece.text) for piece in new) < 300


def test_values_that_differ_never_look_alike_and_stay_short():
    chance = random.Random(1)
    for _ in range(30):
        old = list(TEXT * chance.choice([1, 20]))
        new = old.copy()
        for _ in range(chance.choice([1, 2, 50])):
            new[chance.randrange(len(new))] = "é"
        was, now = differences("".join(old), "".join(new))
        assert marked(was) != marked(now) and sum(len(piece.text) for piece in now) < 4000
