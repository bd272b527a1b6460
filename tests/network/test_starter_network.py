import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frothexpert.site.examples import encoded, perceive, read_examples

OPTIMUM = (
    "bubble size: egg size; window size: large; window strength: strong; mineralization: high; "
    "colour: bright metallic; flow: steady"
)


@pytest.fixture(scope="module")
def examples(advisor):
    return read_examples(advisor.site)


def test_the_starter_has_the_papers_shape(advisor, examples):
    layout = advisor.network.layout
    assert np.prod([len(group.values) for group in layout.groups]) == 12_600
    assert {example.froth for example in examples} == set(layout.types)
    assert len(layout.types) == 8
    assert len({example.seen for example in examples}) == len(examples) >= 33


def test_every_example_is_named_rightly(advisor, examples):
    named = perceive(advisor.site, advisor.network, examples).named
    assert [advisor.site.froth_types[n] if n >= 0 else None for n in named] == [
        example.froth for example in examples
    ]


@given(st.data())
def test_moving_belief_between_values_moves_the_answer_smoothly(advisor, examples, data):
    network = advisor.network
    start = encoded(advisor.site, [data.draw(st.sampled_from(examples))])[0][0]
    nodes = data.draw(st.sampled_from(list(network.layout.slices.values())))
    end = start.copy()
    end[nodes] = 0
    end[data.draw(st.integers(nodes.start, nodes.stop - 1))] = data.draw(st.sampled_from([0, 1]))
    path = np.linspace(start, end, 21)
    assert np.abs(np.diff(network.beliefs(path), axis=0)).max() < 0.15


def test_a_blend_of_two_froths_is_graded(advisor, examples):
    site = advisor.site
    firsts = [next(e for e in examples if e.froth == name) for name in site.froth_types]
    inputs, _ = encoded(site, firsts)
    for first, second in zip(*np.triu_indices(len(firsts), 1), strict=True):
        beliefs = advisor.network.beliefs(np.linspace(inputs[first], inputs[second], 11))
        assert (np.diff(beliefs[:, second]) > -0.02).all()
        assert ((beliefs[:, second] > 0.2) & (beliefs[:, second] < 0.8)).sum() >= 2


@pytest.mark.parametrize(
    ("observation", "doubt"),
    [
        ("window strength: medium", "too little was described"),
        ("flow: 20% sluggish", "too little was described"),
        (
            "bubble size: baseball size; window size: none; window strength: weak; "
            "mineralization: overloaded; colour: light gray; flow: overflowing",
            "this is unlike any example",
        ),
    ],
)
def test_it_says_when_it_cannot_tell_and_what_to_look_at(advisor, observation, doubt):
    answer = advisor.advise(observation)
    assert (answer.froth.type, answer.froth.doubt) == (None, doubt)
    assert answer.question in advisor.site.vocabulary.features
    assert len(answer.froth.beliefs) == 8


def test_answering_its_questions_names_the_froth(advisor, examples):
    network, asked = advisor.network, []
    for whole, label in zip(*encoded(advisor.site, examples), strict=True):
        row, questions = np.zeros_like(whole), []
        while min(network.evidence(row[None])[0], network.beliefs(row[None])[0, label]) <= 0.5:
            question = network.best_question(row)
            if question in questions:
                break
            questions.append(question)
            row[network.layout.slices[question]] = whole[network.layout.slices[question]]
        else:
            asked.append(len(questions))
    assert len(asked) >= 0.95 * len(examples)
    assert np.mean(asked) < 3


def test_the_optimum_froth_is_believed(advisor):
    assert advisor.advise(OPTIMUM).froth.beliefs["optimum"] > 0.9
