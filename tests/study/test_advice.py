import pytest

from gpuforest.study.data.messages import did_you_mean

KNOWN = ["Erlotinib", "Cisplatin", "5-Fluorouracil (high dose)"]


@pytest.mark.parametrize(
    ("names", "advice"),
    [
        (["CISPLATIN"], "Did you mean 'Cisplatin'?"),
        (["fluoro"], "Did you mean '5-Fluorouracil (high dose)'?"),
        (["cisplatn", "Erlotnib", "Cisplatine"], "Did you mean 'Cisplatin', 'Erlotinib'?"),
        (["Taxol"], "It has 'Erlotinib', 'Cisplatin', '5-Fluorouracil (high dose)'."),
    ],
)
def test_similar_names_are_offered_once_each_whatever_their_case(names, advice):
    assert did_you_mean(names, KNOWN) == advice
