"""What a follow-up does to an open turn, as a pure rule. test_mid_turn.py takes each action from end to end."""

import itertools

import pytest

from turnkeeper.core.states import Mode, Phase
from turnkeeper.engine.turn.follow_ups import Action, decide

STEER_AND_INTERRUPT = {
    Phase.BETWEEN: (Action.JOIN, Action.INTERRUPT),
    Phase.STARTING: (Action.WAIT, Action.WAIT),
    Phase.ASKING: (Action.RESTART, Action.INTERRUPT),
    Phase.SHOWING: (Action.WAIT, Action.INTERRUPT),
    Phase.TOOL: (Action.SKIP_CALLS, Action.INTERRUPT),
    Phase.APPROVAL: (Action.SKIP_CALLS, Action.INTERRUPT),
    Phase.PROMPTING: (Action.OFFER, Action.INTERRUPT),
    Phase.BACKING_OFF: (Action.WAIT, Action.WAIT),
    Phase.AWAITING: (Action.SKIP_CALLS, Action.INTERRUPT),
}


@pytest.mark.parametrize("phase", Phase)
def test_each_phase_has_its_steer_and_its_interrupt(phase):
    actions = tuple(decide(mode, phase, begun=True, may_restart=True) for mode in (Mode.STEER, Mode.INTERRUPT))
    assert actions == STEER_AND_INTERRUPT[phase]


def test_a_queued_message_never_touches_the_turn():
    for phase, begun, may_restart in itertools.product(Phase, (True, False), (True, False)):
        assert decide(Mode.QUEUE, phase, begun=begun, may_restart=may_restart) is Action.QUEUE


def test_once_the_restarts_are_used_up_a_steer_waits_for_the_response_and_nothing_else_changes():
    changed = {
        (mode, phase): action
        for mode, phase in itertools.product(Mode, Phase)
        if (action := decide(mode, phase, begun=True, may_restart=False))
        is not decide(mode, phase, begun=True, may_restart=True)
    }
    assert changed == {(Mode.STEER, Phase.ASKING): Action.WAIT}


def test_an_interrupt_joins_a_turn_that_has_nothing_to_cancel_yet():
    assert decide(Mode.INTERRUPT, Phase.BETWEEN, begun=False, may_restart=True) is Action.JOIN
