import pytest

from crawler.authoring.inference import names


@pytest.mark.parametrize("name", ["price", "job_title", "productName", "col2", "ISBN13", "h1", "md-card"])
def test_names_that_people_choose(name):
    assert names.is_stable(name)


@pytest.mark.parametrize("name", ["css-1x9f2a", "sc-bdVaJa", "_3xk9", "post-8841", "e4f5g6", "kGxWqZ", "row-odd"])
def test_names_that_will_not_last(name):
    assert not names.is_stable(name)


def test_an_accented_letter_does_not_split_a_word():
    assert names.words("Détail jobTitle") == ("détail", "job", "title")
