"""What the three transition tables must hold, whatever moves are added to them."""

import itertools

import pytest

from turnkeeper.core.states import (
    DELIVERY_MOVES,
    IN_OUTBOX,
    MESSAGE_MOVES,
    TURN_MOVES,
    UNSETTLED,
    DeliveryState,
    Phase,
    State,
    check_move,
)


def reachable(moves, start):
    """Returns the states that one move or more can lead to."""
    found, unvisited = set(), [start]
    while unvisited:
        new = moves.get(unvisited.pop(), set()) - found
        found |= new
        unvisited += new
    return found


@pytest.mark.parametrize(
    ("moves", "states"), [(MESSAGE_MOVES, State), (TURN_MOVES, Phase), (DELIVERY_MOVES, DeliveryState)]
)
def test_a_move_that_is_not_listed_fails_and_is_named(moves, states):
    for old, new in itertools.product(states, states):
        if new in moves.get(old, ()):
            check_move(moves, old, new, "row 7")
        else:
            with pytest.raises(AssertionError, match=f"row 7 cannot go from {old} to {new}"):
                check_move(moves, old, new, "row 7")


def test_a_stored_message_can_reach_every_state_and_is_never_new_again():
    assert reachable(MESSAGE_MOVES, State.STORED) == set(State) - {State.STORED}


def test_a_message_can_always_be_answered_or_stopped_until_it_is_settled():
    for state in UNSETTLED:
        assert reachable(MESSAGE_MOVES, state) >= {State.ANSWERED, State.STOPPED}


def test_a_settled_message_never_returns_to_the_inbox():
    for state in set(State) - UNSETTLED:
        assert not reachable(MESSAGE_MOVES, state) & UNSETTLED


def test_only_a_post_or_a_message_that_was_in_a_turn_is_answered():
    before = {state for state, following in MESSAGE_MOVES.items() if State.ANSWERED in following}
    assert before == {State.STORED, State.TAKEN, State.JOINED, State.UNDELIVERABLE}


def test_a_turn_can_reach_every_stored_phase_and_leave_each_in_one_move():
    stored = set(Phase) - {Phase.SHOWING}
    assert reachable(TURN_MOVES, Phase.BETWEEN) == set(TURN_MOVES) == stored
    assert all(Phase.BETWEEN in TURN_MOVES[phase] for phase in stored - {Phase.BETWEEN})


def test_a_delivery_can_reach_every_state():
    assert reachable(DELIVERY_MOVES, DeliveryState.PENDING) == set(DeliveryState)


def test_only_an_undeliverable_delivery_returns_to_the_outbox():
    done = set(DeliveryState) - IN_OUTBOX
    assert {state for state in done if DELIVERY_MOVES[state] & IN_OUTBOX} == {DeliveryState.UNDELIVERABLE}
